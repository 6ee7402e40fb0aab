// The figures that the models draw of a run: plots of series, and sheets of rasters.

/** From a raster's value to its red, green and blue. */
function paletteOf(raster) {
  const blend = (from, to, share) => from.map((part, index) => part + share * (to[index] - part));
  const paint = {
    ink: (value) =>
      blend([246, 247, 249], channels(INK), Math.min(Math.max((value + 1) / 2, 0), 1)),
    classes: (value) => blend([255, 255, 255], channels(colour(value)), 0.22),
    heat: plainHeatScale(raster.values).fillOf,
  }[raster.palette];
  return (value) => (value === null ? [255, 255, 255] : paint(value));
}

function heightOf(raster) {
  return Math.ceil(raster.values.length / raster.width);
}

/** A canvas with a pixel a cell. */
function rasterImage(raster, paint = paletteOf(raster)) {
  const image = new ImageData(raster.width, heightOf(raster));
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

/** The colours of a heat raster, from its least value on the left to its greatest. */
function drawFlatBar(context, raster, [left, top, width]) {
  const length = Math.min(width, 140);
  for (let step = 0; step < length; step++) {
    context.fillStyle = `rgb(${shade(step / length)})`;
    context.fillRect(left + step, top, 1.5, 6);
  }
  const [least, most] = formatApart(extent(raster.values), 2);
  drawText(context, { fillStyle: FAINT, textAlign: "left" }, least, left, top + 14, length / 2);
  drawText(
    context,
    { fillStyle: FAINT, textAlign: "right" },
    most,
    left + length,
    top + 14,
    length / 2,
  );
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
  const [gap, above] = [6, rasters.some((raster) => raster.name) ? 18 : 0];
  const namesHeight = isByClass ? 18 : 0;
  const below = namesHeight + (rasters.some(({ palette }) => palette === "heat") ? 26 : 0);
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
    if (raster.palette === "heat") {
      annotate(context, raster, classes, [left, top, cell]);
      drawFlatBar(context, raster, [left, top + cell * heightOf(raster) + namesHeight + 5, width]);
    }
  });
}

function seriesDataset(series, index, figure) {
  const isOnHeat = figure.rasters[0]?.palette === "heat";
  const isDense = series.x.length > 60;
  const ink = isOnHeat ? colour(index + 1) : colour(index);
  return {
    label: series.name,
    data: series.x.map((x, point) => ({ x, y: series.y[point], name: series.labels?.[point] })),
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

/** Writes each point's label beside it, on the first side where it covers no other. */
function drawPointLabels(context, { x, y }, series) {
  const points = series.flatMap(({ labels = [], ...each }) =>
    labels.map((text, at) => ({
      text,
      across: pixelOf(x, each.x[at]),
      down: pixelOf(y, each.y[at]),
    })),
  );
  const taken = points.map(({ across, down }) => [across - 3, down - 3, 6, 6]);
  const overlaps = ([left, top, width, height], box) =>
    left < box[0] + box[2] &&
    box[0] < left + width &&
    top < box[1] + box[3] &&
    box[1] < top + height;
  const style = { font: `10px ${FONT}`, fillStyle: INK, textAlign: "left", textBaseline: "top" };
  for (const { text, across, down } of points) {
    const { width } = Object.assign(context, style).measureText(text);
    const [right, left, middle] = [across + 5, across - 5 - width, across - width / 2];
    const box = [
      [right, -5],
      [left, -5],
      [middle, -14],
      [middle, 5],
      [right, -13],
      [right, 3],
      [left, -13],
      [left, 3],
    ]
      .map(([start, shift]) => [start, down + shift, width, 10])
      .find(
        (it) =>
          it[0] >= 0 &&
          it[0] + width <= x.chart.width &&
          !taken.some((other) => overlaps(it, other)),
      );
    if (box) {
      taken.push(box);
      drawLabel(context, style, text, box[0], box[1]);
    }
  }
}

/** Widens one axis until a unit is as long on both. */
function setProportions(chart, [left, right, bottom, top]) {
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

function keepProportions(chart, limits) {
  // The first call changes the ticks, and with them the room for the plot.
  const set = () => [1, 2].forEach(() => chart.canvas && setProportions(chart, limits));
  set();
  chart.options.onResize = () => requestAnimationFrame(set);
}

function drawPlot(canvas, card, figure) {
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
    overlay: (context, drawn) => drawPointLabels(context, drawn, figure.series),
    ...(figure.rasters[0]?.palette === "heat" &&
      withColourBar(plainHeatScale(figure.rasters[0].values))),
    scales,
    tooltip: { callbacks: { title: ([item]) => item?.raw.name ?? "" } },
    legend: {
      onClick: hidingByLegend(card, datasets),
      display: figure.series.length <= COLOURS.length,
      labels: { sort: (a, b) => a.datasetIndex - b.datasetIndex, filter: (item) => item.text },
    },
  });
  if (figure.isMap) keepProportions(chart, limits);
}

/** Which run a picture is of. */
function runRemark(setting, { id, score }) {
  const run = `${setting.runs > 1 ? "median run" : "run"} ${id.slice(0, 8)}`;
  return [describe(setting, axes), `${run}, ${setting.rankedBy} ${formatNumber(score)}`]
    .filter(Boolean)
    .join("; ");
}

function addPicture(parent, view, setting) {
  for (const figure of setting.picture.figures) {
    const isPlot = figure.series.length > 0;
    const [ground] = isPlot ? figure.rasters : [];
    const caption =
      runRemark(setting, setting.picture) +
      (ground?.palette === "heat" ? `; the colour is ${ground.name}` : "");
    const shape = figure.series.some(({ labels }) => labels?.length > 12) ? "tall" : "";
    addCard(parent, view, { title: figure.title, caption, shape }, (canvas, card) =>
      isPlot ? drawPlot(canvas, card, figure) : drawSheet(canvas, figure, setting.picture.classes),
    );
  }
}

function showPictures(parent, view) {
  const problems = byProblem(view.settings.filter(({ picture }) => picture?.figures.length > 0));
  // The best and the worst colour show the range; the filters bring up the others.
  const shown = spreadOut(problems, 3).flatMap((members) => spreadOut(view.contenders(members), 2));
  shown.forEach(({ setting }) => addPicture(parent, view, setting));
  if (report.pictureNotes) parent.append(note(report.pictureNotes));
  if (shown.length === 0 && report.pictures.some(({ figures }) => figures.length > 0)) {
    parent.append(
      note("Only the leading settings have pictures; `trellis report --where` draws others."),
    );
  }
}
