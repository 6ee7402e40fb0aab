// The page's building blocks. Text only ever becomes a text node.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function note(text) {
  return element("p", { className: "note" }, text);
}

/** A note that stands before the figures that it is about. */
function notice(text) {
  return element("p", { className: "note notice" }, text);
}

function panel(...children) {
  return element("div", { className: "panel" }, ...children);
}

function chip(name, onclick) {
  return element("button", { className: "chip", onclick }, name);
}

/** `columns` are each a heading in two lines, a class, and a function from a row to its cell. */
function table(columns, rows, rowClass = () => "") {
  const head = columns.map(([above, name, className]) =>
    element("th", { className }, element("small", {}, above), name),
  );
  const body = rows.map((row, place) =>
    element(
      "tr",
      { className: rowClass(row, place) },
      ...columns.map(([, , className, text]) => element("td", { className }, text(row))),
    ),
  );
  const heading = element("thead", {}, element("tr", {}, ...head));
  return element("table", {}, heading, element("tbody", {}, ...body));
}

const FONT = getComputedStyle(document.body).fontFamily;
const NARROW = "(max-width: 800px)";
const INK = "#1c2430";
const FAINT = "#5d6877";
