// Chart.js, set up for lines with bands, points with bars, and colour scales.

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: FAINT });
Chart.defaults.borderColor = "#e9ecf0";
Chart.defaults.font.family = FONT;
Object.assign(Chart.defaults.plugins.legend.labels,
  { usePointStyle: true, boxWidth: 7, boxHeight: 7, padding: 9, color: INK });

// The first seven are Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222",
  "#7b4fc9", "#8c6d31", "#97a21c", "#c2203a", "#7f8c9a"];

function colour(index) {
  return COLOURS[index % COLOURS.length];
}

function channels(hex) {
  return [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
}

/** Red, green and blue from pale at 0 to dark at 1. */
function shade(share) {
  const stops = ["#f7fbe4", "#b7e2c0", "#55b8c4", "#2473b2", "#16296b"].map(channels);
  const place = Math.min(Math.max(share || 0, 0), 1) * (stops.length - 1);
  const below = Math.min(Math.floor(place), stops.length - 2);
  return stops[below].map((from, index) =>
    Math.round(from + (place - below) * (stops[below + 1][index] - from)));
}

function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [finite.reduce((a, b) => Math.min(a, b), Infinity),
    finite.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function suitsLogScale(values, ratio = 30) {
  const [least, most] = extent(values);
  return least > 0 && most / least >= ratio;
}

/** Powers of ten, with 2 and 5 between them if there are few. */
function logTicks(scale) {
  const [first, last] = [Math.floor(Math.log10(scale.min)), Math.ceil(Math.log10(scale.max))];
  const decades = Math.log10(scale.max / scale.min);
  if (!(decades > 0.7)) return;
  const stride = Math.ceil(decades / 7);
  scale.ticks = [];
  for (let power = Math.ceil(first / stride) * stride; power <= last; power += stride) {
    for (const digit of decades < 2.2 ? [1, 2, 5] : [1]) {
      const value = Number(`${digit}e${power}`);
      if (value >= scale.min && value <= scale.max) scale.ticks.push({ value });
    }
  }
}

function numberScale(title, isLog = false) {
  return {
    type: isLog ? "logarithmic" : "linear",
    title: { display: title !== "", text: title, color: INK },
    ticks: { maxTicksLimit: isLog ? 20 : 7, maxRotation: 0, callback: (value) => formatNumber(value) },
    afterBuildTicks: (scale) => isLog && logTicks(scale),
  };
}

/** Names at 0, 1, 2 ... of a linear scale, so that points can stand side by side at each. */
function nameScale(title, names) {
  return {
    ...numberScale(title),
    min: -0.5,
    max: names.length - 0.5,
    grid: { display: false },
    ticks: { autoSkip: names.length > 16, callback: (value) => names[value] },
    afterBuildTicks: (scale) => {
      scale.ticks = names.map((name, value) => ({ value }));
    },
  };
}

/** Calls `draw` with the canvas clipped to the plotting area, before the data is drawn. */
function underlay(draw) {
  return {
    id: "underlay",
    beforeDatasetsDraw(chart) {
      const { ctx: context, chartArea: area } = chart;
      context.save();
      context.beginPath();
      context.rect(area.left, area.top, area.width, area.height);
      context.clip();
      draw(context, chart);
      context.restore();
    },
  };
}

/** The quartiles of each line as a band, and of each lone point as a bar. */
function drawSpreads(context, chart) {
  const { x, y } = chart.scales;
  const height = (value, edge) =>
    value === null || (y.type === "logarithmic" && value <= 0) ? edge : y.getPixelForValue(value);
  chart.data.datasets.forEach((dataset, index) => {
    if (!chart.isDatasetVisible(index)) return;
    const ends = dataset.data.filter((point) => point.y !== null).map((point) =>
      [x.getPixelForValue(point.x), height(point.low, y.bottom), height(point.high, y.top), point.colour]);
    context.beginPath();
    if (dataset.showLine && ends.length > 1) {
      ends.forEach(([across, low]) => context.lineTo(across, low));
      ends.reverse().forEach(([across, , high]) => context.lineTo(across, high));
      context.fillStyle = `${dataset.borderColor}24`;
      context.fill();
    } else {
      for (const [across, low, high, own] of ends) {
        context.fillStyle = `${own ?? dataset.borderColor}66`;
        context.fillRect(across - 2, high, 4, low - high);
      }
    }
  });
}

function spreadText({ y, low, high }) {
  const quartiles = ` (quartiles ${formatNumber(low)} to ${formatNumber(high)})`;
  return formatNumber(y) + (low === high ? "" : quartiles);
}

/**
 * Plots `series`, each {name, colour, isDashed, points: [{x, y, low, high, setting, colour}]}.
 * With `names`, x is an index into them. The reader can switch each numeric scale.
 */
function plotSpreads(canvas, tools, series, { xTitle, yTitle, names, isLogX = false, showsPoints = false }) {
  const points = series.flatMap((each) => each.points);
  const isLog = { x: isLogX, y: suitsLogScale(points.map((point) => point.y)) };
  const gap = names ? Math.min(0.16, 0.7 / series.length) : 0;
  const draw = () => {
    Chart.getChart(canvas)?.destroy();
    const shown = (value) => !isLog.y || value > 0;
    const [least, most] = extent(points.map((point) => point.y).filter(shown));
    // A band may widen the scale, but not so far that the lines flatten.
    const reach = isLog.y ? [least / 30, most * 30] : [least - 4 * (most - least), most + 4 * (most - least)];
    const [low, high] = extent(points.flatMap((point) => [point.y, point.low, point.high])
      .filter((value) => value !== null && shown(value))
      .map((value) => (least === most ? value : Math.min(Math.max(value, reach[0]), reach[1]))));
    const y = numberScale(yTitle, isLog.y);
    if (low < high) {
      const margin = (high / low) ** 0.04;
      Object.assign(y, isLog.y ? { min: low / margin, max: high * margin } : { suggestedMin: low, suggestedMax: high });
    }
    const datasets = series.map((each, index) => ({
      label: each.name,
      data: each.points.filter((point) => !isLog.x || point.x > 0).map((point) => ({
        ...point,
        x: point.x + gap * (index - (series.length - 1) / 2),
        y: shown(point.y) ? point.y : null,
      })),
      showLine: !names,
      borderColor: each.colour,
      backgroundColor: each.colour,
      pointBackgroundColor: each.points[0]?.colour ? each.points.map((point) => point.colour) : each.colour,
      pointBorderWidth: 0,
      borderWidth: 2,
      borderDash: each.isDashed ? [5, 4] : [],
      pointStyle: each.isDashed ? "triangle" : "circle",
      pointRadius: names ? 5 : showsPoints || each.points.length === 1 ? 3.5 : 0,
      clip: 6,
    }));
    const [left, right] = extent(datasets.flatMap(({ data }) => data.map((point) => point.x)));
    const x = names ? nameScale(xTitle, names)
      : { ...numberScale(xTitle, isLog.x), ...(left < right && { min: left, max: right }) };
    if (!names) x.ticks.includeBounds = false;
    new Chart(canvas, {
      type: "scatter",
      data: { datasets },
      plugins: [underlay(drawSpreads)],
      options: {
        scales: { x, y },
        layout: { padding: { top: 6, right: 8 } },
        interaction: { mode: "nearest", intersect: false },
        plugins: {
          legend: { display: series.some((each) => each.name) },
          tooltip: {
            callbacks: {
              title: ([{ raw }]) => `${xTitle} = ${names?.[Math.round(raw.x)] ?? formatNumber(raw.x)}`,
              label: ({ raw }) => spreadText(raw),
              afterLabel: ({ raw }) => describe(raw.setting, axes).split(", "),
            },
          },
        },
      },
    });
  };
  for (const scale of names ? ["y"] : ["y", "x"]) {
    tools.prepend(toggle(`log ${scale}`, isLog[scale], (isOn) => {
      isLog[scale] = isOn;
      draw();
    }));
  }
  draw();
}
