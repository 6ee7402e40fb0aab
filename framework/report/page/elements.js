// The page's building blocks. Text only ever becomes a text node.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function note(text) {
  return element("p", { className: "note" }, text);
}

function panel(...children) {
  return element("div", { className: "panel" }, ...children);
}

function count(number, noun) {
  return `${number.toLocaleString("en-US")} ${noun}${number === 1 ? "" : "s"}`;
}

function toggle(name, isOn, onChange) {
  const button = element("button", { className: "chip" }, name);
  button.setAttribute("aria-pressed", isOn);
  button.onclick = () => {
    isOn = !isOn;
    button.setAttribute("aria-pressed", isOn);
    onChange(isOn);
  };
  return button;
}

/** `options` are pairs of a name and a value. */
function menu(label, options, current, onChange) {
  const select = element("select", {}, ...options.map(([name]) => element("option", {}, name)));
  select.selectedIndex = options.findIndex(([, value]) => value === current);
  select.onchange = () => onChange(options[select.selectedIndex][1]);
  return element("label", { hidden: options.length < 2 }, element("span", {}, label), select);
}

const FONT = getComputedStyle(document.body).fontFamily;
const INK = "#1c2430";
const FAINT = "#5d6877";
/** A saved figure has this many pixels to one of the page, so that it is sharp in print. */
const SHARPNESS = 3;

function saveFigure(canvas, title, caption) {
  const chart = Chart.getChart(canvas);
  if (chart) {
    chart.options.devicePixelRatio = SHARPNESS;
    chart.resize();
  }
  const [margin, heading] = [10 * SHARPNESS, 48 * SHARPNESS];
  const sheet = element("canvas", {
    width: canvas.width + 2 * margin,
    height: canvas.height + heading + margin,
  });
  const context = sheet.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, sheet.width, sheet.height);
  context.drawImage(canvas, margin, heading);
  const writeLine = (text, fillStyle, font, top) =>
    drawText(context, { fillStyle, font, textAlign: "left" }, text, margin, top, canvas.width);
  writeLine(title, INK, `bold ${14 * SHARPNESS}px ${FONT}`, 17 * SHARPNESS);
  writeLine(caption, FAINT, `${11 * SHARPNESS}px ${FONT}`, 35 * SHARPNESS);
  const download = `${report.title} ${title}.png`.replace(/[^\p{L}\p{N}.]+/gu, "-");
  element("a", { href: sheet.toDataURL(), download }).click();
}

/** Adds a figure to `parent`. Once all are in place, `draw` gets its canvas and its tool bar. */
function addCard(parent, title, caption, draw, rowCount = 0) {
  const canvas = element("canvas", { role: "img", ariaLabel: `${title}. ${caption}` });
  const save = element("button", { className: "chip save", title: "Save this figure" }, "PNG");
  save.onclick = () => saveFigure(canvas, title, caption);
  const tools = element("span", { className: "tools" }, save);
  parent.append(
    element(
      "figure",
      { draw: () => draw(canvas, tools) },
      element(
        "figcaption",
        {},
        tools,
        element("b", {}, title),
        element("span", { className: "note" }, caption),
      ),
      element("div", { className: "plot", style: `min-height: ${17 * rowCount + 60}px` }, canvas),
    ),
  );
}
