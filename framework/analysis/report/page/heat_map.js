// The metric over two axes.

const heatAxes = axes.filter((axis) => !(axis.isOfProblem && axis.isPooled));
[view.heatAcross, view.heatDown] = [...heatAxes].sort((a, b) => b.levels.length - a.levels.length);

/** Writes a value into a cell of colour `fill`, if it fits. */
function labelCell(context, text, fill, [left, top, width, height]) {
  context.font = `11px ${FONT}`;
  if (height < 13 || context.measureText(text).width > width - 4) return;
  context.fillStyle = fill[1] < 150 ? "white" : INK;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillText(text, left + width / 2, top + height / 2);
}

/** From a value to its shade: darker is better, and a few outliers do not wash out the rest. */
function heatScale(values, isHigherBetter) {
  const scaled = suitsLogScale(values) ? Math.log : Number;
  const merit = (value) => (isHigherBetter ? 1 : -1) * scaled(value);
  const merits = values.filter((value) => value !== null).map(merit).sort((a, b) => a - b);
  const [worst, best] = [merits[Math.floor(merits.length / 12)], merits.at(-1)];
  return (value) => (value === null ? [228, 228, 228] : shade((merit(value) - worst) / (best - worst)));
}

function addHeatMap(parent, group, across, down) {
  const [columns, rows] = [across, down].map((axis) =>
    axis.levels.filter((level) => group.some((setting) => axis.level(setting) === level)));
  if (columns.length < 2 || rows.length < 2) return;
  const cells = bestOfEach(group, (setting) => `${across.level(setting).place} ${down.level(setting).place}`)
    .map((setting) => ({
      x: columns.indexOf(across.level(setting)),
      y: rows.indexOf(down.level(setting)),
      spread: spreadOf(setting, view.metric),
      setting,
    }));
  const fillOf = heatScale(cells.map((cell) => cell.spread.y), metrics.get(view.metric).isHigherBetter);
  const drawCells = (context, { scales: { x, y } }) => {
    const [width, height] = [x.width / columns.length, y.height / rows.length];
    for (const cell of cells) {
      const box = [x.left + cell.x * width + 1, y.top + cell.y * height + 1, width - 2, height - 2];
      const fill = fillOf(cell.spread.y);
      context.fillStyle = `rgb(${fill})`;
      context.fillRect(...box);
      labelCell(context, formatNumber(cell.spread.y, width > 56 ? 3 : 2), fill, box);
    }
  };
  const problem = describe(group[0], problemAxes.filter((axis) => axis !== across && axis !== down));
  const caption = sentence([
    statisticName(view.metric) + (cells.length < group.length ? " of each cell's best setting" : ""),
    "darker is better",
  ]);
  const names = (levels) => levels.map((level) => level.name);
  addCard(parent, problem ? `Heat map: ${problem}` : "Heat map", caption, (canvas) => new Chart(canvas, {
    type: "scatter",
    data: { datasets: [{ data: cells, pointRadius: 0, pointHoverRadius: 0 }] },
    plugins: [underlay(drawCells)],
    options: {
      scales: {
        x: nameScale(across.key, names(columns)),
        y: { ...nameScale(down.key, names(rows)), reverse: true },
      },
      interaction: { mode: "nearest", intersect: false },
      plugins: {
        legend: { display: false },
        tooltip: {
          displayColors: false,
          callbacks: {
            label: ({ raw }) => spreadText(raw.spread),
            afterLabel: ({ raw }) => describe(raw.setting, axes).split(", "),
          },
        },
      },
    },
  }));
}

function showHeatMaps(parent, all) {
  const plotted = [view.heatAcross, view.heatDown];
  if (!view.heatDown || view.heatDown === view.heatAcross) return;
  const group = all.filter((setting) => spreadOf(setting, view.metric));
  for (const facet of spreadOut(byOtherProblemAxes(group, plotted), MOST_PANELS)) {
    addHeatMap(parent, facet, ...plotted);
  }
}
