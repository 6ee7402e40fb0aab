// The heading, and the drawing of the page after each choice.

const part = (id) => document.getElementById(id);

/** The comment that opens the experiment file: its first sentence, and the rest. */
function openingComment() {
  const comment = (report.provenance.experiment ?? "").match(/^\s*((?:[;#].*\r?\n)+)/)?.[1] ?? "";
  const text = comment.replace(/^[;#\s]+/gm, "").replace(/\s+/g, " ");
  const first = text.match(/^.{1,240}?\?/)?.[0] ?? text.match(/^.{1,160}?(\.(?= )|(?= $))/)?.[0];
  const rest = text.slice(first?.length).trim();
  return [first, rest.length > 600 ? `${rest.slice(0, 600)}…` : rest];
}

function showHeading() {
  const [question, rest] = openingComment();
  const { title: [title] = [question], note: [remark] = [rest] } = OPENING.choices;
  document.title = `${report.name} · Trellis`;
  part("title").append(title ?? report.name);
  part("remark").append(remark);
  const outcomes = Object.entries(report.statuses)
    .filter(([status, runs]) => runs > 0 && status !== "finished")
    .map(([status, runs]) =>
      status === "pruned"
        ? `${count(runs, "more run")} pruned and left out`
        : `${runs.toLocaleString("en-US")} ${status}`,
    );
  const size = `${count(report.runs, "run")} of ${count(report.settingCount, "setting")}`;
  part("facts").append([title && report.name, size, ...outcomes].filter(Boolean).join(" · "));
  const conditions = report.conditions.map((condition) => `--where ${condition}`).join(" ");
  const selection = `This report was made with ${conditions}, and shows ${report.selectedRuns.toLocaleString("en-US")} of the file's ${count(report.allRuns, "run")}.`;
  part("warnings").append(
    ...[...(conditions ? [selection] : []), ...report.warnings].map((text) =>
      element("p", { className: "warning" }, text),
    ),
  );
}

/** What each dataset says of itself, such as that its prices are generated. */
function showData(view) {
  const described = byProblem(view.settings.filter(({ picture }) => picture?.data));
  const lines = [...new Set(described.map(([{ picture }]) => picture.data))];
  const more = lines.length > 3 ? [`and ${count(lines.length - 2, "more dataset")}`] : [];
  part("datasets").replaceChildren(...[...lines.slice(0, 3 - more.length), ...more].map(note));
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

function fill(id, view, ...painters) {
  const content = part(id).lastChild;
  content.querySelectorAll("canvas").forEach((canvas) => Chart.getChart(canvas)?.destroy());
  content.replaceChildren();
  if (view.settings.length > 0) painters.forEach((painter) => painter(content, view));
  const figures = content.querySelectorAll("figure");
  content.classList.toggle("roomy", [1, 2, 4].includes(figures.length));
  part(id).hidden = !content.hasChildNodes();
  figures.forEach((figure) => figure.draw());
}

function showPage() {
  const [view, scrolled] = [new View(pageChoices()), window.scrollY];
  controlUpdates.forEach((update) => update(view));
  showData(view);
  fill("race", view, showRace);
  fill("findings", view, showFindings);
  fill("ranking", view, showRanking);
  fill("figures", view, showCurves, showMonitors, showPictures);
  fill("sensitivity", view, showSensitivity, showHeatMaps);
  fill("networks", view, showNetworks);
  if (view.settings.length === 0) {
    part("ranking").hidden = false;
    const where = holdsAllSettings ? "" : " on this page";
    part("ranking").lastChild.append(note(`No setting${where} passes these filters.`));
  }
  window.scrollTo(0, scrolled);
}

function change(choices) {
  remember(choices);
  showPage();
}

// A trend along the data, or a league of many variants, says more than the top of the ranking.
part("sensitivity").classList.toggle(
  "leading",
  FINDINGS.length === 0 &&
    !report.race &&
    (axes.some(isLeague) || problemAxes.some((axis) => axis.isNumeric && axis.levels.length > 3)),
);
showHeading();
showProvenance();
showControls();
showPage();
window.onpopstate = showPage;
