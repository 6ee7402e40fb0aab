// Chart.js's defaults, and the colours and scales that all figures share.

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: FAINT });
Chart.defaults.borderColor = "#e9ecf0";
Chart.defaults.font.family = FONT;
Chart.overrides.scatter.interaction = { mode: "nearest", intersect: false };
Object.assign(Chart.defaults.plugins.legend.labels, {
  usePointStyle: true,
  boxWidth: 7,
  boxHeight: 7,
  padding: 9,
  color: INK,
});

// The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#222222",
  "#7b4fc9",
  "#8c6d31",
  "#97a21c",
  "#c2203a",
  "#7f8c9a",
];

const MUTED = "#aab2bd";

function colour(index) {
  return COLOURS[index % COLOURS.length];
}

function channels(hex) {
  return [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
}

/** A function from a share to red, green and blue, which runs through `hexes`. */
function gradient(...hexes) {
  const stops = hexes.map(channels);
  return (share) => {
    const place = Math.min(Math.max(share || 0, 0), 1) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    return stops[below].map((from, index) =>
      Math.round(from + (place - below) * (stops[below + 1][index] - from)),
    );
  };
}

/** Both are pale at 0 and dark at 1. */
const shade = gradient("#f7fbe4", "#b7e2c0", "#55b8c4", "#2473b2", "#16296b");
const warmShade = gradient("#fcc478", "#f59a45", "#e0661f");
const FAILURE = "#9c2a35";

/** The colour of one of several problems, which no colour of a setting resembles. */
function problemColour(place, total) {
  const grey = Math.round(40 + (130 * (total - 1 - place)) / Math.max(total - 1, 1));
  return `#${[grey, grey + 8, grey + 34].map((part) => part.toString(16).padStart(2, "0")).join("")}`;
}

function suitsLogScale(values, ratio = 30) {
  const [least, most] = extent(values);
  return least > 0 && most / least >= ratio;
}

/** Some values that are zero, exactly or but for rounding, neither rule it out nor call for it. */
function suitsLogMetric(metric, points) {
  const values = points.map((point) => point.y);
  const others = values.filter((value) => value === null || Math.abs(value) > 1e-13);
  return (
    !metrics.get(metric).isHigherBetter &&
    suitsLogScale(others.length > 0.6 * values.length ? others : [], 10)
  );
}

/** A loss that has blown up but is still finite must not set a scale. */
function withoutBlowUps(values, metric) {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const { role, isHigherBetter, onTraining } = metrics.get(metric);
  const isError = role === "loss" || (onTraining && !isHigherBetter);
  const limit = isError ? 300 * Math.max(sorted[sorted.length >> 1], 1) : Infinity;
  return sorted.filter((value) => value <= limit);
}

function numberScale(title, isLog = false) {
  const text = (value, place, ticks) => formatApart(ticks.map((tick) => tick.value))[place];
  return {
    type: isLog ? "logarithmic" : "linear",
    title: { display: title !== "", text: title, color: INK },
    ticks: {
      maxTicksLimit: isLog ? undefined : 9,
      maxRotation: 0,
      includeBounds: false,
      callback: text,
    },
    afterBuildTicks: (scale) => {
      if (isLog) scale.ticks = roundValues(scale.min, scale.max, true).map((value) => ({ value }));
    },
  };
}

/** Long names must leave a narrow chart room for its plot. */
function nameFor(chart, name) {
  const most = Math.max(Math.floor(chart.width / 24), 11);
  return name.length > most ? `${name.slice(0, most - 1)}…` : name;
}

/** Names at 0, 1, 2 ... of a linear scale, so that points can stand side by side at each. */
function nameScale(title, names, maySkip = false) {
  const mayShorten = !names.some((name) => name.includes(" … "));
  return {
    ...numberScale(title),
    min: -0.5,
    max: names.length - 0.5,
    grid: { display: false },
    ticks: {
      autoSkip: maySkip,
      maxRotation: maySkip ? 0 : 50,
      callback(value) {
        const isNarrow = mayShorten && matchMedia(NARROW).matches;
        return isNarrow ? nameFor(this.chart, names[value]) : names[value];
      },
    },
    afterBuildTicks: (scale) => {
      scale.ticks = names.map((name, value) => ({ value }));
    },
  };
}

/** On a logarithmic scale, zero has no place. */
function onScale(value, isLog) {
  return isLog && value <= 0 ? null : value;
}

/** Where a value lies along a scale, or `edge` if it has no place there. */
function pixelOf(scale, value, edge) {
  const shown = onScale(value, scale.type === "logarithmic");
  return shown === null ? edge : scale.getPixelForValue(shown);
}

/** `style` has any of the context's `font`, `fillStyle`, `textAlign` and `textBaseline`. */
function drawText(context, style, ...textAndPlace) {
  const usual = { font: `11px ${FONT}`, textAlign: "center", textBaseline: "middle" };
  Object.assign(context, usual, style).fillText(...textAndPlace);
}

/** Text with a white rim, which stays legible over lines. */
function drawLabel(context, style, ...textAndPlace) {
  drawText(context, { ...style, strokeStyle: "white", lineWidth: 3, lineJoin: "round" }, "", 0, 0);
  context.setLineDash([]);
  context.strokeText(...textAndPlace);
  context.fillText(...textAndPlace);
}

/** A cross that shows on any ground. */
function drawCross(context, x, y, strokeStyle, reach = 4) {
  const cross = new Path2D();
  for (const side of [-reach, reach]) {
    cross.moveTo(x - reach, y - side);
    cross.lineTo(x + reach, y + side);
  }
  Object.assign(context, { strokeStyle: "white", lineWidth: 3.5, lineCap: "round" }).stroke(cross);
  Object.assign(context, { strokeStyle, lineWidth: 1.6 }).stroke(cross);
}

/**
 * Replaces the canvas's chart. `underlay` draws below the data, clipped to the plotting area, and
 * `overlay` anywhere above it.
 */
function scatter(canvas, datasets, settings) {
  const { underlay, overlay, legend = { display: false }, tooltip, ...options } = settings;
  const beforeDatasetsDraw = ({ ctx: context, chartArea: area, scales }) => {
    Chart.helpers.clipArea(context, area);
    underlay?.(context, scales);
    Chart.helpers.unclipArea(context);
  };
  const afterDatasetsDraw = ({ ctx: context, scales }) => {
    context.save();
    overlay?.(context, scales);
    context.restore();
  };
  Chart.getChart(canvas)?.destroy();
  return new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    plugins: [{ id: "layers", beforeDatasetsDraw, afterDatasetsDraw }],
    options: { plugins: { legend, tooltip }, ...options },
  });
}
