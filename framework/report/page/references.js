// Reference lines: those of the experiment file, the level of chance, and what a forecast must beat.

/** By a metric's quantity, what guessing among so many classes gives. */
const CHANCE = new Map([
  ["accuracy", (classes) => 1 / classes],
  ["balanced_accuracy", (classes) => 1 / classes],
  ["error_rate", (classes) => 1 - 1 / classes],
  ["auc", () => 0.5],
]);

/** Each has a `label`, and a `heightOf` a setting that is null where it has none. */
function referencesOf(view, metric) {
  const written = view.finding.lines.map(({ label, heights }) => ({
    label,
    heightOf: (setting) => heights[setting.index],
  }));
  const chance = CHANCE.get(metrics.get(metric).quantity);
  const heightOf = ({ classes }) => (classes > 1 ? chance(classes) : null);
  const baseline = ({ problem }) => report.baselines[problem]?.[metric] ?? null;
  return [
    ...written,
    { label: "the last value", heightOf: baseline },
    ...(chance ? [{ label: "chance", heightOf, isOptional: true }] : []),
  ];
}

/** The heights that a scale must hold. Chance is left out where it would flatten the data. */
function referenceHeights(references, points) {
  const [least, most] = extent(points.map((point) => point.y));
  const reach = Math.max(2 * (most - least), 0.2);
  return references.flatMap(({ heightOf, isOptional }) =>
    [...new Set(points.map(({ setting }) => heightOf(setting)))].filter(
      (height) =>
        height !== null && (!isOptional || (height > least - reach && height < most + reach)),
    ),
  );
}

/** One line across the plot if its height is the same for all; else one along each series. */
function referenceLines({ heightOf }, datasets, { x, y }) {
  const lines = datasets
    .map(({ data, borderColor }) => ({
      colour: borderColor,
      points: data
        .filter(({ setting }) => onScale(heightOf(setting), y.type === "logarithmic") !== null)
        .map((point) => [pixelOf(x, point.x), pixelOf(y, heightOf(point.setting))]),
    }))
    .filter(({ points }) => points.length > 0);
  const isLevel = (points) => points.every(([, height]) => height === points[0][1]);
  const level = ([[, height]]) => [x.left, x.right].map((edge) => [edge, height]);
  if (lines.length > 0 && isLevel(lines.flatMap(({ points }) => points))) {
    return [{ colour: INK, points: level(lines[0].points) }];
  }
  return lines.map(({ colour, points }) => ({
    colour,
    points: isLevel(points) ? level(points) : points,
  }));
}

/** Above or below an end of the line, where it covers the fewest points. */
function labelPlace(points, width, { x, y }, datasets) {
  const drawn = datasets
    .flatMap(({ data }) => data.filter((point) => point.y !== null))
    .map((point) => [pixelOf(x, point.x), pixelOf(y, point.y)]);
  const covered = ([left, middle]) =>
    drawn.filter(
      ([across, down]) => across > left && across < left + width && Math.abs(down - middle) < 7,
    ).length;
  const [[start, first], [end, last]] = [points[0], points.at(-1)];
  return [
    [end - width - 4, last - 8],
    [start + 4, first - 8],
    [end - width - 4, last + 9],
    [start + 4, first + 9],
  ]
    .filter(([, middle]) => middle > y.top + 5 && middle < y.bottom - 5)
    .toSorted((a, b) => covered(a) - covered(b))[0];
}

function drawReferences(context, scales, references, datasets) {
  Chart.helpers.clipArea(context, scales.x.chart.chartArea);
  for (const reference of references) {
    for (const { colour, points } of referenceLines(reference, datasets, scales)) {
      context.beginPath();
      points.forEach((point) => context.lineTo(...point));
      context.setLineDash([3, 3]);
      Object.assign(context, { strokeStyle: colour, lineWidth: 1.2 }).stroke();
      const style = { fillStyle: colour, textAlign: "left" };
      const { width } = Object.assign(context, { font: `11px ${FONT}` }).measureText(
        reference.label,
      );
      const place = labelPlace(points, width, scales, datasets);
      if (place) drawLabel(context, style, reference.label, ...place);
    }
  }
  Chart.helpers.unclipArea(context);
}
