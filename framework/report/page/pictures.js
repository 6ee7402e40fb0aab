// The figures that the models draw of a run: plots of series, and sheets of rasters.

/** From a raster's value to its red, green and blue. */
function paletteOf(raster) {
  const [least, most] = extent(raster.values);
  const blend = (from, to, share) => from.map((part, index) => part + share * (to[index] - part));
  const paint = {
    ink: (value) =>
      blend([246, 247, 249], channels(INK), Math.min(Math.max((value + 1) / 2, 0), 1)),
    classes: (value) => blend([255, 255, 255], channels(colour(value)), 0.22),
    heat: (value) => shade((value - least) / (most - least)),
  }[raster.palette];
  return (value) => (value === null ? [255, 255, 255] : paint(value));
}

function heightOf(raster) {
  return Math.ceil(raster.values.length / raster.width);
}

/** A canvas with a pixel a cell. */
function rasterImage(raster) {
  const image = new ImageData(raster.width, heightOf(raster));
  const paint = paletteOf(raster);
  raster.values.forEach((value, cell) => image.data.set([...paint(value), 255], 4 * cell));
  const canvas = element("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** Writes each cell's value into a heat raster and, if it has a cell a class, the classes' names. */
function annotate(context, raster, classes, [left, top, cell]) {
  const paint = paletteOf(raster);
  raster.values.forEach((value, place) => {
    const [column, line] = [place % raster.width, Math.floor(place / raster.width)];
    const box = [left + column * cell, top + line * cell, cell, cell];
    if (cell > 28) labelCell(context, formatNumber(value, 2), paint(value), box);
  });
  const style = { font: `${Math.min(11, cell)}px ${FONT}`, fillStyle: FAINT };
  classes.forEach((name, place) => {
    const middle = (place + 0.5) * cell;
    drawText(context, style, name, left + middle, top + classes.length * cell + 9, cell);
    drawText(context, { ...style, textAlign: "right" }, name, left - 4, top + middle, 60);
  });
}

function drawSheet(canvas, { rasters: all, columns }, allClasses) {
  const isByClass = all.every(
    ({ palette, width, values }) =>
      palette === "heat" && width === allClasses.length && values.length === width * width,
  );
  const classes = isByClass ? allClasses : [];
  // Of large tables by class there is room for the last one, which is the test data's.
  const rasters = classes.length * all.length > 12 ? all.slice(-1) : all;
  const square = Math.ceil(Math.sqrt(rasters.length));
  // A card is wider than tall, so a short column reads better as a line.
  const isShortColumn = columns === 1 && rasters.length <= 3;
  const across = isShortColumn ? rasters.length : Math.min(columns || square, rasters.length);
  const side = isByClass ? Math.min(7 * extent(classes.map((name) => name.length))[1], 60) + 6 : 0;
  const [gap, above, below] = [
    6,
    rasters.some((raster) => raster.name) ? 18 : 0,
    isByClass ? 18 : 0,
  ];
  const [, tallest] = extent(rasters.map((raster) => heightOf(raster) / raster.width));
  const room = (canvas.parentNode.clientWidth + gap) / across - gap - side;
  const width = Math.min(Math.max(room, 30), 250 / tallest);
  // A thin raster's name may need more room than it does itself.
  const nameWidth = 7 * extent(rasters.map((raster) => raster.name.length))[1];
  const slot = Math.max(width, Math.min(nameWidth, room));
  const step = [side + slot + gap, above + width * tallest + below + gap];
  const size = [across * step[0] - gap, Math.ceil(rasters.length / across) * step[1]];
  [canvas.width, canvas.height] = size.map((length) => length * SHARPNESS);
  Object.assign(canvas.style, { width: `${size[0]}px`, objectFit: "contain" });
  canvas.parentNode.classList.add("sheet");
  const context = canvas.getContext("2d");
  context.scale(SHARPNESS, SHARPNESS);
  context.imageSmoothingEnabled = false;
  rasters.forEach((raster, index) => {
    const left = (index % across) * step[0] + side;
    const top = Math.floor(index / across) * step[1] + above;
    const cell = width / raster.width;
    context.drawImage(rasterImage(raster), left, top, width, cell * heightOf(raster));
    // Neighbours of one name share it.
    if (index % across === 0 || raster.name !== rasters[index - 1].name) {
      const isShared = raster.name === rasters[index + 1]?.name;
      const style = { font: `12px ${FONT}`, fillStyle: INK, textAlign: "left" };
      drawText(context, style, raster.name, left, top - 8, isShared ? 2 * slot : slot);
    }
    if (raster.palette === "heat") annotate(context, raster, classes, [left, top, cell]);
  });
}

function seriesDataset(series, index, figure) {
  const isOnHeat = figure.rasters[0]?.palette === "heat";
  const isDense = series.x.length > 60;
  const ink = isOnHeat ? colour(index + 1) : colour(index);
  return {
    label: series.name,
    data: series.x.map((x, point) => ({ x, y: series.y[point] })),
    showLine: series.isLine,
    borderColor: series.isLine ? ink : "white",
    backgroundColor: isDense && !series.isLine ? `${ink}b0` : ink,
    borderWidth: series.isLine ? 2 : isDense ? 0 : 1,
    pointRadius: series.isLine ? 0 : isDense ? 2 : series.x.length > 8 ? 4 : 6,
    // Sparse points lie on top, then lines, then dense points.
    order: series.isLine ? 1 : isDense ? 2 + index : 0,
    clip: series.isLine ? 0 : 7,
  };
}

/** Widens one axis until a unit is as long on both. */
function keepProportions(chart, [left, right, bottom, top]) {
  const { width, height } = chart.chartArea;
  const unit = Math.max((right - left) / width, (top - bottom) / height) * 1.08;
  const around = (middle, pixels) => ({
    min: middle - (unit * pixels) / 2,
    max: middle + (unit * pixels) / 2,
  });
  Object.assign(chart.options.scales.x, around((left + right) / 2, width));
  Object.assign(chart.options.scales.y, around((bottom + top) / 2, height));
  chart.update();
}

function drawPlot(canvas, figure) {
  const limits =
    figure.limits.length === 4
      ? figure.limits
      : ["x", "y"].flatMap((axis) => extent(figure.series.flatMap((series) => series[axis])));
  const [left, right, bottom, top] = limits;
  const scales = { x: numberScale(figure.xLabel), y: numberScale(figure.yLabel) };
  const margin = figure.limits.length === 4 ? 0 : 0.04;
  Object.assign(scales.x, roomFor([left, right], false, margin));
  Object.assign(scales.y, roomFor([bottom, top], false, margin));
  const ground = figure.rasters[0] && rasterImage(figure.rasters[0]);
  const drawGround = (context, { x, y }) => {
    const [across, down] = [pixelOf(x, left), pixelOf(y, top)];
    context.drawImage(ground, across, down, pixelOf(x, right) - across, pixelOf(y, bottom) - down);
  };
  const datasets = figure.series.map((series, index) => seriesDataset(series, index, figure));
  const chart = scatter(canvas, datasets, {
    underlay: ground && drawGround,
    scales,
    legend: {
      display: figure.series.length <= COLOURS.length,
      labels: { sort: (a, b) => a.datasetIndex - b.datasetIndex, filter: (item) => item.text },
    },
  });
  if (figure.isMap) {
    keepProportions(chart, limits);
    chart.options.onResize = () =>
      requestAnimationFrame(() => chart.canvas && keepProportions(chart, limits));
  }
}

function addPicture(parent, setting) {
  const { id, score, classes = [], figures } = setting.picture;
  for (const figure of figures) {
    const heat =
      figure.series.length > 0 && figure.rasters[0]?.palette === "heat" && figure.rasters[0];
    const ends = heat && extent(heat.values).map((value) => formatNumber(value, 2));
    const caption = [
      describe(setting, axes),
      `${setting.runs > 1 ? "median run" : "run"} ${id.slice(0, 8)}, ${setting.rankedBy} ${formatNumber(score)}`,
      heat && `${heat.name} from ${ends.join(" (pale) to ")}`,
    ]
      .filter(Boolean)
      .join("; ");
    const draw = figure.series.length > 0 ? drawPlot : drawSheet;
    addCard(parent, figure.title, caption, (canvas) => draw(canvas, figure, classes));
  }
}

function showPictures(parent, group) {
  const problems = byProblem(group.filter((setting) => setting.picture));
  // The best and the worst colour show the range; the filters bring up the others.
  const shown = spreadOut(problems, 3).flatMap((members) => spreadOut(contenders(members), 2));
  shown.forEach(({ setting }) => addPicture(parent, setting));
  if (report.pictureNotes) parent.append(note(report.pictureNotes));
  if (shown.length === 0 && report.pictures.some(({ figures }) => figures.length > 0)) {
    parent.append(
      note("Only the leading settings have pictures; `trellis report --where` draws others."),
    );
  }
}
