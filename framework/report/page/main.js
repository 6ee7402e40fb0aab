// The heading, the controls, and the drawing of the page after each choice.

const part = (id) => document.getElementById(id);

/** The first sentence of the comment that opens the experiment file. */
function openingQuestion() {
  const comment = (report.provenance.experiment ?? "").match(/^\s*((?:[;#].*\r?\n)+)/)?.[1] ?? "";
  const text = comment.replace(/^[;#\s]+/gm, "").replace(/\s+/g, " ");
  return text.match(/^.{1,240}?\?/)?.[0] ?? text.match(/^.{1,160}?(\.(?= )|(?= $))/)?.[0];
}

function showHeading() {
  const question = openingQuestion();
  document.title = `${report.title} · Trellis`;
  part("title").append(question ?? report.title);
  const outcomes = Object.entries(report.statuses)
    .filter(([status, runs]) => runs > 0 && status !== "finished")
    .map(([status, runs]) => `${runs.toLocaleString("en-US")} ${status}`);
  part("facts").append(
    [
      question && report.title,
      `${count(report.runs, "run")} of ${count(report.settingCount, "setting")}`,
      ...outcomes,
    ]
      .filter(Boolean)
      .join(" · "),
  );
  part("warnings").append(
    ...report.warnings.map((text) => element("p", { className: "warning" }, text)),
  );
}

function showProvenance() {
  const { experiment, ...others } = report.provenance;
  const facts = Object.entries(others)
    .filter(([, text]) => text !== "")
    .flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]);
  part("provenance").lastChild.append(
    panel(element("pre", {}, experiment ?? ""), element("dl", {}, ...facts)),
  );
}

function showControls() {
  const named = (among) => among.map((axis) => [axis.key, axis]);
  const plain = (names) => names.map((name) => [name, name]);
  const choice = (label, name, options) =>
    menu(label, options, view[name], (value) => change({ [name]: value }));
  const costs = [...metrics.values()]
    .filter(({ name, isCost }) => isCost && settings.some(({ curves }) => curves?.of[name]))
    .map(({ name }) => name);
  part("choices").append(
    choice("Metric", "metric", plain([...metrics.keys()])),
    choice("Statistic", "usesMean", [
      ["median", false],
      ["mean", true],
    ]),
    choice("Colour by", "colourAxis", [...named(colourAxes), ["rank", undefined]]),
    choice("Curves against", "against", plain([report.unit, ...costs])),
    ...(heatAxes.length > 2
      ? [
          choice("Heat map across", "heatAcross", named(heatAxes)),
          choice("Heat map down", "heatDown", named(heatAxes)),
        ]
      : []),
  );
  part("filters").append(
    ...axes.map((axis) =>
      element(
        "fieldset",
        {},
        element("legend", {}, axis.key),
        ...axis.levels.map((level) =>
          toggle(level.name, false, (isOn) => {
            axis.chosen[isOn ? "add" : "delete"](level);
            change({});
          }),
        ),
      ),
    ),
  );
}

function fill(id, group, ...painters) {
  const content = part(id).lastChild;
  content.querySelectorAll("canvas").forEach((canvas) => Chart.getChart(canvas)?.destroy());
  content.replaceChildren();
  if (group.length > 0) painters.forEach((painter) => painter(content, group));
  const figures = content.querySelectorAll("figure");
  content.classList.toggle("roomy", [1, 2, 4].includes(figures.length));
  part(id).hidden = !content.hasChildNodes();
  figures.forEach((figure) => figure.draw());
}

function change(choices) {
  Object.assign(view, choices);
  const [group, scrolled] = [filteredSettings(), window.scrollY];
  chooseColours(group);
  fill("ranking", group, showRanking);
  fill("figures", group, showCurves, showPictures);
  fill("sensitivity", group, showSensitivity, showHeatMaps);
  if (group.length === 0) {
    part("ranking").hidden = false;
    part("ranking").lastChild.append(note("No setting passes these filters."));
  }
  window.scrollTo(0, scrolled);
}

// A trend along the data, or a league of many variants, says more than the top of the ranking.
part("sensitivity").classList.toggle(
  "leading",
  axes.some(isLeague) || problemAxes.some((axis) => axis.isNumeric && axis.levels.length > 3),
);
showHeading();
showProvenance();
showControls();
change({});
