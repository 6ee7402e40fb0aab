// The metric over two axes.

const heatAxes = axes.filter((axis) => !(axis.isOfProblem && axis.isPooled));

/** The two axes with the fullest and largest table, and the colours' axis if it is a close call. */
function bestHeatAxes() {
  const pairs = heatAxes.flatMap((one, place) =>
    heatAxes.slice(place + 1).map((other) => {
      const placed = withBoth(settings, one, other);
      const cells = groupBy(placed, (setting) => cellKey(setting, one, other)).length;
      const filled = cells / (one.levels.length * other.levels.length);
      const merit = cells * filled ** 2 * ([one, other].includes(view.colourAxis) ? 1.2 : 1);
      return { merit, pair: one.levels.length < other.levels.length ? [other, one] : [one, other] };
    }),
  );
  const pair = pairs.sort((a, b) => b.merit - a.merit)[0]?.pair ?? [];
  // Words have more room down the side.
  return pair[1]?.isNumeric && !pair[0].isNumeric ? pair.reverse() : pair;
}

/** A setting to which an axis does not apply has no place along it. */
function withBoth(group, one, other) {
  return group.filter((setting) => one.text(setting) !== "" && other.text(setting) !== "");
}

function cellKey(setting, one, other) {
  return one.level(setting).place * other.levels.length + other.level(setting).place;
}

[view.heatAcross, view.heatDown] = bestHeatAxes();

/** Writes a value into a cell of colour `fill`, if it fits. */
function labelCell(context, text, fill, [left, top, width, height]) {
  context.font = `11px ${FONT}`;
  if (height < 13 || context.measureText(text).width > width) return;
  const fillStyle = fill[1] < 165 ? "white" : INK;
  drawText(context, { fillStyle }, text, left + width / 2, top + height / 2);
}

/** From a value to its shade: darker is better, and a few outliers do not wash out the rest. */
function heatScale(all, metric) {
  const values = withoutBlowUps(all, metric);
  const scaled = suitsLogScale(values, 10) ? Math.log : Number;
  const merit = (value) => (metrics.get(metric).isHigherBetter ? 1 : -1) * scaled(value);
  const merits = values.map(merit).sort((a, b) => a - b);
  const [worst, best] = [merits[Math.floor(merits.length / 12)], merits.at(-1)];
  return (value) =>
    value === null
      ? [228, 228, 228]
      : shade(
          best > worst ? (merit(value) - worst) / (best - worst) : Number(merit(value) === best),
        );
}

function addHeatMap(parent, group, across, down) {
  const [columns, rows] = [across, down].map((axis) =>
    occurring(isLeague(axis) ? levelsByMerit(axis, group) : axis.levels, axis, group),
  );
  if (columns.length < 2 || rows.length < 2) return;
  const cells = bestOfEach(group, (setting) => cellKey(setting, across, down)).map((setting) => ({
    x: columns.indexOf(across.level(setting)),
    y: rows.indexOf(down.level(setting)),
    spread: spreadOf(setting, view.metric),
    setting,
  }));
  const fillOf = heatScale(
    cells.map((cell) => cell.spread.y),
    view.metric,
  );
  const drawCells = (context, { x, y }) => {
    const [width, height] = [x.width / columns.length, y.height / rows.length];
    for (const cell of cells) {
      const box = [x.left + cell.x * width + 1, y.top + cell.y * height + 1, width - 2, height - 2];
      const fill = fillOf(cell.spread.y);
      context.fillStyle = `rgb(${fill})`;
      context.fillRect(...box);
      if (width > 44)
        labelCell(context, formatMetric(cell.spread.y, view.metric, width > 60 ? 3 : 2), fill, box);
    }
  };
  const otherAxes = problemAxes.filter((axis) => axis !== across && axis !== down);
  const caption = sentence([
    statisticName(view.metric) +
      (cells.length < group.length ? " of each cell's best setting" : ""),
    "darker is better",
    cells.some((cell) => cell.spread.y === null) && "grey is failure",
  ]);
  const names = (levels) => levels.map((level) => level.name);
  const draw = (canvas) =>
    scatter(canvas, [{ data: cells, pointRadius: 0, pointHoverRadius: 0 }], {
      underlay: drawCells,
      scales: {
        x: nameScale(across.key, names(columns), across.isNumeric && !across.isPooled),
        y: { ...nameScale(isLeague(down) ? "" : down.key, names(rows)), reverse: true },
      },
      tooltip: settingTooltip(),
    });
  addCard(parent, titled("Heat map", group[0], otherAxes), caption, draw, rows.length);
}

function showHeatMaps(parent, all) {
  const plotted = [view.heatAcross, view.heatDown];
  if (!view.heatDown || view.heatDown === view.heatAcross) return;
  const group = withBoth(all, ...plotted).filter((setting) => spreadOf(setting, view.metric));
  for (const facet of spreadOut(byOtherProblemAxes(group, plotted), MOST_PANELS)) {
    addHeatMap(parent, facet, ...plotted);
  }
}
