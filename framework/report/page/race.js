// A race: its verdict, the table of methods by tasks, and the performance profile.

/** A cell whose shade says how near the method is to the task's best. */
function resultCell({ median, rank, factor }) {
  if (rank === null) return "–";
  const fill = median === null ? channels(FAILURE) : shade(factor === null ? 0 : 0.5 / factor ** 2);
  const style = `background: rgb(${fill}); color: ${median === null ? "white" : INK}`;
  return element(
    "span",
    { className: rank === 1 ? "cell best" : "cell", style },
    formatNumber(median, 3),
  );
}

function taskTable({ key, tasks, methods, entrant }) {
  const columns = [
    ["", key.slice(key.indexOf(".") + 1).replace("label", "method"), "", ({ name }) => name],
    ["mean", "rank", "number main", (method) => method.mean_rank?.toFixed(2) ?? "–"],
    ["CPU", "seconds", "number", ({ seconds }) => formatNumber(seconds, 3)],
    ...tasks.map(({ name, metric }, task) => [
      metric,
      name,
      "number",
      ({ results }) => resultCell(results[task]),
    ]),
  ];
  return panel(table(columns, methods, ({ name }) => (name === entrant ? "entrant" : "")));
}

function addProfile(parent, view, { key, methods, entrant }) {
  // A method has the colour that it has in the other figures.
  const colourOf = (name, place) => colour(axisNamed(key)?.levelNamed(name)?.place ?? place);
  const [, widest] = extent(methods.flatMap(({ profile }) => profile.map(({ factor }) => factor)));
  const end = Math.max(widest, 1.01) ** 1.05;
  const datasetOf = ({ name, profile }, place) => ({
    label: name,
    data: [...profile, { ...profile.at(-1), factor: end }].map(({ factor, share }) => ({
      x: factor,
      y: share,
    })),
    showLine: true,
    stepped: true,
    pointRadius: 0,
    borderWidth: name === entrant ? 3.5 : 1.8,
    borderColor: colourOf(name, place),
    backgroundColor: colourOf(name, place),
    clip: 3,
  });
  const caption =
    "The share of tasks on which a method is within a factor of the best. Higher is better.";
  const percent = (share) => `${Math.round(100 * share)}%`;
  const label = ({ dataset, raw }) =>
    `${dataset.label}: ${percent(raw.y)} within ${formatNumber(raw.x, 3)}`;
  addCard(parent, view, { title: "Performance profile", caption }, (canvas, card) =>
    drawWithLogToggles(view, card, { x: true }, (isLog) => {
      const datasets = methods.filter(({ profile }) => profile.length > 0).map(datasetOf);
      scatter(canvas, datasets, {
        scales: {
          x: { ...numberScale("factor of the best", isLog.x), min: 1, max: end },
          y: { ...numberScale("share of tasks"), min: 0, max: 1, ticks: { callback: percent } },
        },
        legend: { onClick: hidingByLegend(card, datasets) },
        tooltip: { callbacks: { title: () => "", label } },
      });
    }),
  );
}

/** Every method is tuned over all of its settings, so the reader's choices do not change this. */
function showRace(parent) {
  const { race } = report;
  if (!race) return;
  const caption =
    "The median of each tuned method on held-out data. The best of a task is bold, and darker is nearer to it. The side bar does not change this table or the profile.";
  parent.append(
    element("p", { className: "verdict" }, race.verdict),
    ...race.notes.map(notice),
    element("div", { className: "wide" }, taskTable(race), note(caption)),
  );
  addProfile(parent, new View({}), race);
}
