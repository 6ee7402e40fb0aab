// A heat map with a cell for each pair of values, however many there are.

function isOnFineMap({ key }) {
  return report.fineMaps.some(({ across, down }) => across.key === key || down.key === key);
}

/** The stored map of just these settings, if there is one. */
function fineMapOf(view, group, { across, down, metric }) {
  const isLone = report.runs === report.settingCount;
  const isCovered = ([key, codes]) => {
    const { code, poolSize } = axisNamed(key);
    const present = new Set(group.map((setting) => code(setting) - (code(setting) % poolSize)));
    return present.size === codes.length && codes.every((it) => present.has(it));
  };
  return report.fineMaps.find(
    (map) =>
      map.metric === metric &&
      (isLone || map.statistic === view.statistic) &&
      [across, down].every(({ key }) => key === map.across.key || key === map.down.key) &&
      Object.entries(map.covers).every(isCovered),
  );
}

/** The values of an axis that pass its filter, each with its `offset` among the map's cells. */
function fineSide(view, map, axis) {
  const isAcross = axis.key === map.across.key;
  const { names, stride } = isAcross ? map.across : map.down;
  const levelAt = (place) => axis.levels[Math.floor((place * stride) / axis.poolSize)];
  return names
    .map((name, place) => ({ name, offset: isAcross ? place : place * map.across.names.length }))
    .filter((_, place) => view.filters.get(axis)?.has(levelAt(place)) ?? true);
}

/** Nothing for a cell without a setting. */
function fineValue({ cells, width, alphabet, values }, cell) {
  let place = 0;
  for (let digit = width - 1; digit >= 0; digit--) {
    place = place * alphabet.length + alphabet.indexOf(cells[cell * width + digit]);
  }
  return values[place - 1];
}

/** Cells are evenly spaced, and round numbers are marked where they fall among their values. */
function fineScale(axis, side) {
  const scale = nameScale(
    axis.key,
    side.map(({ name }) => shortValue(name)),
    true,
  );
  if (!axis.isNumeric || side.length < 12) return scale;
  const values = side.map(({ name }) => Number(name));
  const isLog = growsByFactors(values);
  const scaled = isLog ? Math.log : Number;
  const places = values.map((value, place) => [scaled(value), place]);
  const marked = roundValues(values[0], values.at(-1), isLog);
  const texts = formatApart(marked);
  scale.ticks.callback = (_, place) => texts[place];
  scale.afterBuildTicks = (built) => {
    built.ticks = marked.map((value) => ({ value: interpolate(places, scaled(value)) }));
  };
  return { ...scale, grid: { drawOnChartArea: false, tickColor: FAINT } };
}

/** The chart has one point, which follows the pointer and carries the tooltip. */
function followPointer(event, _, chart) {
  const [x, y] = ["x", "y"].map((id) => {
    const scale = chart.scales[id];
    return Math.round(Math.min(Math.max(scale.getValueForPixel(event[id]), 0), scale.max - 0.5));
  });
  const [dataset] = chart.data.datasets;
  if (dataset.data[0]?.x !== x || dataset.data[0]?.y !== y) {
    dataset.data = [{ x, y }];
    chart.update();
    chart.tooltip.setActiveElements([{ datasetIndex: 0, index: 0 }], event);
  }
}

function addFineMap(parent, view, group, { across, down, metric, heading }, map) {
  const [columns, rows] = [across, down].map((axis) => fineSide(view, map, axis));
  const valueAt = (column, row) => fineValue(map, column.offset + row.offset);
  const values = rows.toReversed().flatMap((row) => columns.map((column) => valueAt(column, row)));
  const line = heatLine(view, group);
  const scale = heatScale(
    view,
    values.filter((value) => value !== undefined),
    metric,
    line?.height,
  );
  const image = rasterImage({ values, width: columns.length }, (value) =>
    value === undefined ? [255, 255, 255] : scale.fillOf(value),
  );
  const caption = sentence([
    ...heatRemarks(view, metric, map.chosenBy, line),
    `${columns.length} × ${rows.length} cells`,
  ]);
  const label = ({ raw: { x, y } }) => {
    const value = valueAt(columns[x], rows[y]);
    return [
      value === undefined ? "no run" : formatMetric(value, metric, 15),
      `${across.shortKey} = ${shortValue(columns[x].name)}`,
      `${down.shortKey} = ${shortValue(rows[y].name)}`,
    ];
  };
  const shape = Math.min(columns.length, rows.length) > 40 ? "square" : "";
  addCard(parent, view, { ...heading, caption, shape }, (canvas) =>
    scatter(canvas, [{ data: [], pointRadius: 0, pointHoverRadius: 0 }], {
      ...withColourBar(scale),
      underlay: (context, { x, y }) => {
        context.imageSmoothingEnabled = image.width > x.width * x.chart.currentDevicePixelRatio;
        context.drawImage(image, x.left, y.top, x.width, y.height);
      },
      scales: { x: fineScale(across, columns), y: fineScale(down, rows) },
      onHover: followPointer,
      tooltip: { displayColors: false, callbacks: { title: () => "", label } },
    }),
  );
}
