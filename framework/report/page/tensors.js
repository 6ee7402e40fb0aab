// One tensor of a run's weights: as arrows if it holds points of a plane, and else as a picture.

function drawArrow(context, [fromX, fromY], [toX, toY], ink, name) {
  const length = Math.hypot(toX - fromX, toY - fromY);
  const angle = Math.atan2(toY - fromY, toX - fromX);
  const head = Math.min(10, length / 2);
  context.save();
  context.translate(toX, toY);
  drawText(context, { fillStyle: ink }, name, 9 * Math.cos(angle), 9 * Math.sin(angle));
  context.rotate(angle);
  context.fillRect(-length, -1, length - head / 2, 2);
  context.fill(new Path2D(`M0 0 L${-head} ${head / 2.2} L${-head} ${-head / 2.2} Z`));
  context.restore();
}

/** All figures of one view have the same `reach`, so that their lengths compare. */
function drawArrows(canvas, arrows, noun, reach) {
  const data = arrows.map(([x, y], place) => ({ x, y, place }));
  const underlay = (context, { x, y }) => {
    const pixel = (point) => [pixelOf(x, point[0]), pixelOf(y, point[1])];
    const origin = pixel([0, 0]);
    context.beginPath();
    context.arc(...origin, Math.abs(pixel([1, 0])[0] - origin[0]), 0, 2 * Math.PI);
    Object.assign(context, { strokeStyle: MUTED, lineWidth: 1 }).stroke();
    arrows.forEach((arrow, place) =>
      drawArrow(context, origin, pixel(arrow), colour(place), place),
    );
  };
  const label = ({ raw }) =>
    `${noun} ${raw.place}, of length ${formatNumber(Math.hypot(raw.x, raw.y))}`;
  const chart = scatter(canvas, [{ data, pointRadius: 0 }], {
    underlay,
    scales: { x: numberScale(""), y: numberScale("") },
    tooltip: { displayColors: false, callbacks: { title: () => "", label } },
  });
  keepProportions(chart, [-reach, reach, -reach, reach]);
}

/** The columns of a matrix with two rows, or the rows of one with two columns. */
function arrowsOf({ shape, values }) {
  const length = values.length / 2;
  if (shape.length !== 2 || !shape.includes(2)) return undefined;
  const ends = (_, at) =>
    shape[0] === 2 ? [values[at], values[length + at]] : values.slice(2 * at, 2 * at + 2);
  return { noun: shape[0] === 2 ? "column" : "row", arrows: Array.from({ length }, ends) };
}

function showTensors(parent, view) {
  const [title] = view.finding.choices.tensor;
  const tensors = new Map(view.finding.tensors.map((tensor) => [tensor.setting, tensor]));
  const group = view.settings.filter(({ number }) => tensors.has(number));
  const shown = spreadOut(byProblem(group), 6)
    .flatMap((members) => view.contenders(members))
    .slice(0, 12);
  const [, reach] = extent(
    shown
      .flatMap(({ setting }) => arrowsOf(tensors.get(setting.number))?.arrows ?? [])
      .map((it) => Math.hypot(...it)),
  );
  for (const { setting } of shown) {
    const tensor = tensors.get(setting.number);
    const { shape, values } = tensor;
    const { noun, arrows } = arrowsOf(tensor) ?? {};
    const caption = sentence([
      arrows
        ? `each ${noun} of ${title} is an arrow, and the circle has radius 1`
        : `${title}, of shape [${shape.join(", ")}]`,
      runRemark(setting, tensor),
    ]);
    const width = shape.length > 1 ? values.length / shape[0] : values.length;
    const sheet = { rasters: [{ name: "", palette: "heat", width, values }] };
    addCard(
      parent,
      view,
      {
        title,
        part: describe(
          setting,
          varying(
            axes,
            shown.map((it) => it.setting),
          ),
        ),
        caption,
      },
      (canvas) =>
        arrows
          ? drawArrows(canvas, arrows, noun, 1.05 * (reach || 1))
          : drawSheet(canvas, sheet, []),
    );
  }
}
