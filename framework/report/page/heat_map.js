// The metric over two axes.

const heatAxes = axes.filter((axis) => !(axis.isOfProblem && axis.isPooled) || isOnFineMap(axis));

/** A setting to which an axis does not apply has no place along it. */
function withBoth(group, one, other) {
  return group.filter((setting) => one.text(setting) !== "" && other.text(setting) !== "");
}

function cellKey(setting, one, other) {
  return one.level(setting).place * other.levels.length + other.level(setting).place;
}

/** The two axes with the fullest and largest table, and the colours' axis if it is a close call. */
function bestHeatAxes() {
  const fine = report.fineMaps.toSorted(
    (a, b) => b.cells.length / b.width - a.cells.length / a.width,
  );
  const pairs = heatAxes.flatMap((one, place) =>
    heatAxes.slice(place + 1).map((other) => {
      const placed = withBoth(settings, one, other);
      const cells = groupBy(placed, (setting) => cellKey(setting, one, other)).length;
      const filled = cells / (one.levels.length * other.levels.length);
      const merit = cells * filled ** 2 * ([one, other].includes(usualColourAxis) ? 1.2 : 1);
      return { merit, pair: one.levels.length < other.levels.length ? [other, one] : [one, other] };
    }),
  );
  const pair =
    fine.length > 0
      ? [fine[0].across, fine[0].down].map(({ key }) => axisNamed(key))
      : (pairs.sort((a, b) => b.merit - a.merit)[0]?.pair ?? []);
  // Words have more room down the side.
  return pair[1]?.isNumeric && !pair[0].isNumeric ? pair.reverse() : pair;
}

const usualHeatAxes = bestHeatAxes();

/** What the reader has not chosen is the usual axis, or the other one if that is taken. */
function heatAxesOf({ across, down }) {
  const first = across ?? usualHeatAxes.find((axis) => axis !== down);
  return [first, down ?? usualHeatAxes.findLast((axis) => axis !== first)];
}

/** Writes a value into a cell of colour `fill`, if it fits. */
function labelCell(context, text, fill, [left, top, width, height]) {
  context.font = `11px ${FONT}`;
  if (height < 13 || context.measureText(text).width > width) return;
  const fillStyle = fill[1] < 165 ? "white" : INK;
  drawText(context, { fillStyle }, text, left + width / 2, top + height / 2);
}

/** The first reference line, which divides the colours. */
function heatLine(view, group) {
  const [line] = view.finding.lines;
  return line && { label: line.label, height: line.heights[group[0].index] };
}

function heatRemarks(view, metric, chosenBy, line) {
  return [
    `the ${statisticName(metric, view.statistic)}` +
      (chosenBy ? ` of each cell's best setting by ${chosenBy}` : ""),
    "darker blue is better",
    line && `orange is worse than ${line.label}`,
  ];
}

function drawHeatCells(context, { x, y }, cells, metric, scale) {
  const [width, height] = [x.width / (x.max - x.min), y.height / (y.max - y.min)];
  for (const { x: column, y: row, spread, setting } of cells) {
    const box = [x.left + column * width + 1, y.top + row * height + 1, width - 2, height - 2];
    const fill = scale.fillOf(spread.y);
    Object.assign(context, { fillStyle: `rgb(${fill})` }).fillRect(...box);
    if (spread.y === null) {
      labelCell(context, width > 44 ? "failed" : "✕", fill, box);
      continue;
    }
    if (width > 44)
      labelCell(context, formatMetric(spread.y, metric, width > 60 ? 3 : 2), fill, box);
    if (setting.failures > 0) drawCross(context, box[0] + box[2] - 6, box[1] + 6, FAILURE, 2.5);
  }
}

function addHeatMap(parent, view, group, { across, down, metric, heading }) {
  const [columns, rows] = [across, down].map((axis) =>
    occurring(isLeague(axis) ? levelsByMerit(axis, group) : axis.levels, axis, group),
  );
  if (Math.min(columns.length, rows.length) < (view.finding.figure ? 1 : 2)) return;
  const cells = bestOfEach(group, (setting) => cellKey(setting, across, down)).map((setting) => ({
    x: columns.indexOf(across.level(setting)),
    y: rows.indexOf(down.level(setting)),
    spread: view.spreadOf(setting, metric),
    setting,
  }));
  const line = heatLine(view, group);
  const scale = heatScale(
    view,
    cells.map((cell) => cell.spread.y),
    metric,
    line?.height,
  );
  const caption = sentence([
    ...heatRemarks(view, metric, cells.length < group.length && view.chosenBy(group[0]), line),
    (across.isPooled || down.isPooled) && "a cell spans a range of values",
    cells.some(({ spread, setting }) => spread.y !== null && setting.failures > 0) &&
      "a small ✕ marks some failed runs",
  ]);
  const names = (levels) => levels.map((level) => level.name);
  addCard(parent, view, { ...heading, caption, rows: rows.length }, (canvas) =>
    scatter(canvas, [{ data: cells, pointRadius: 0, pointHoverRadius: 0 }], {
      ...withColourBar(scale),
      underlay: (context, scales) => drawHeatCells(context, scales, cells, metric, scale),
      scales: {
        x: nameScale(across.key, names(columns), across.isNumeric && !across.isPooled),
        y: { ...nameScale(isLeague(down) ? "" : down.key, names(rows)), reverse: true },
      },
      tooltip: settingTooltip(),
    }),
  );
}

function showHeatMaps(parent, view, metric = plottedMetric(view)) {
  const plotted = heatAxesOf(view);
  const [across, down] = plotted;
  if (!across || !down || across === down) return;
  const group = withBoth(view.settings, across, down).filter((it) => view.spreadOf(it, metric));
  for (const facet of spreadOut(byOtherProblemAxes(group, plotted), MOST_PANELS)) {
    const heading = { title: "Heat map", part: describe(facet[0], otherProblemAxes(plotted)) };
    const plot = { across, down, metric, heading };
    const fine = fineMapOf(view, facet, plot);
    if (fine) addFineMap(parent, view, facet, plot, fine);
    else addHeatMap(parent, view, facet, plot);
  }
}
