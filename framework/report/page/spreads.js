// Plots of a metric with its quartiles: lines with bands, and points with bars.

/** The quartiles of each line as a band, and of each lone point as a bar; a cross for a failure. */
function drawSpreads(context, { x, y }) {
  const { datasets } = x.chart.data;
  datasets.forEach(({ data, showLine, borderColor }, index) => {
    if (!x.chart.isDatasetVisible(index) || (showLine && borderColor === MUTED)) return;
    const ends = data
      .filter((point) => point.y !== null)
      .map((point) => [
        pixelOf(x, point.x),
        pixelOf(y, point.low, y.bottom),
        pixelOf(y, point.high, y.top),
        point.colour,
      ]);
    for (const point of data.filter(({ failure }) => failure)) {
      const height = point.failure < 0 ? y.bottom - 7 : y.top + 6;
      drawText(context, { fillStyle: borderColor }, "✕", pixelOf(x, point.x), height);
    }
    context.beginPath();
    if (showLine && ends.length > 1) {
      ends.forEach(([across, low]) => context.lineTo(across, low));
      ends.reverse().forEach(([across, , high]) => context.lineTo(across, high));
      context.fillStyle = borderColor + (datasets.length > 4 ? "14" : "24");
      context.fill();
    } else {
      for (const [across, low, high, own] of ends) {
        context.fillStyle = `${own ?? borderColor}66`;
        context.fillRect(across - 2, high, 4, low - high);
      }
    }
  });
}

/** Shows a point's value and quartiles, and the setting that it stands for. */
function settingTooltip(titleAt = () => "") {
  const text = ({ y, low, high }) =>
    formatNumber(y) +
    (low === high ? "" : ` (quartiles ${formatNumber(low)} to ${formatNumber(high)})`);
  return {
    displayColors: false,
    callbacks: {
      title: ([item]) => item && titleAt(item.raw),
      label: ({ raw }) => text(raw.spread ?? raw),
      afterLabel: ({ raw }) => axes.map((axis) => describe(raw.setting, [axis])).filter(Boolean),
    },
  };
}

/** Limits a little beyond `values`. */
function roomFor(values, isLog, share = 0.05) {
  const [low, high] = extent(values);
  if (isLog) {
    const margin = Math.max((high / low) ** share, 1.001);
    return low <= high ? { min: low / margin, max: high * margin } : {};
  }
  const margin = share * (high - low || Math.abs(high) || 1);
  return low <= high ? { min: low - margin, max: high + margin } : {};
}

/** The scale of a metric. A band may widen it, but not so far that the lines flatten. */
function metricScale(points, metric, title, isLog) {
  const scale = numberScale(title, isLog);
  if (metrics.get(metric).isShare && !isLog) {
    scale.ticks.callback = (value) => formatMetric(value, metric);
    return { ...scale, ...roomFor([0, 1], false) };
  }
  const isShown = (value) => onScale(value, isLog) !== null;
  const centres = points.map((point) => point.y).filter(isShown);
  const [least, most] = extent(withoutBlowUps(centres, metric));
  const span = 2 * Math.max(most - least, Math.abs(most));
  const [floor, ceiling] = isLog ? [least / 30, most * 30] : [least - span, most + span];
  const values = points.flatMap((point) => [point.y, point.low, point.high]).filter(isShown);
  const clamped = values.map((value) => Math.min(Math.max(value, floor), ceiling));
  return { ...scale, ...roomFor(clamped, isLog) };
}

/** Draws now, and again whenever the reader switches one of the scales in `isLog`. */
function drawWithLogToggles(tools, isLog, draw) {
  for (const scale of Object.keys(isLog)) {
    const redraw = (isOn) => draw(Object.assign(isLog, { [scale]: isOn }));
    tools.prepend(toggle(`log ${scale}`, isLog[scale], redraw));
  }
  draw(isLog);
}

function spreadDataset(each, shift, isLog, { metric, names, values }) {
  const failure = metrics.get(metric).isHigherBetter ? -1 : 1;
  const points = each.points.filter((point) => !isLog.x || point.x > 0);
  const hasMarks = names || values || points.length === 1;
  return {
    label: each.name,
    data: points.map((point) => ({
      ...point,
      x: point.x + shift,
      y: onScale(point.y, isLog.y),
      failure: hasMarks && point.y === null && failure,
    })),
    showLine: !names,
    borderColor: each.colour,
    backgroundColor: each.colour,
    pointBackgroundColor: points.map((point) => point.colour ?? each.colour),
    pointBorderWidth: 0,
    borderWidth: each.colour === MUTED ? 0.7 : 2,
    order: Number(each.colour === MUTED),
    borderDash: each.isDashed ? [5, 4] : [],
    pointStyle: each.isDashed ? "triangle" : "circle",
    pointRadius: hasMarks ? (names ? 5 : 3.5) / (each.colour === MUTED ? 2 : 1) : 0,
    clip: hasMarks ? 6 : 0,
  };
}

/**
 * Plots `series`, each {name, colour, isDashed, points: [{x, y, low, high, setting, colour}]}.
 * With `names`, x is an index into them; `values` are an axis's, and are marked. The reader can
 * switch each numeric scale.
 */
function plotSpreads(canvas, tools, series, plot) {
  const { metric, xTitle, yTitle, names, values } = plot;
  const points = series.flatMap((each) => each.points);
  const logScales = { y: suitsLogMetric(metric, points), ...(!names && { x: plot.isLogX }) };
  const gap = names ? Math.min(0.16, 0.7 / series.length) : 0;
  drawWithLogToggles(tools, logScales, (isLog) => {
    const datasets = series.map((each, index) =>
      spreadDataset(each, gap * (index - (series.length - 1) / 2), isLog, plot),
    );
    const shown = datasets.flatMap(({ data }) => data);
    const across = shown.map((point) => point.x);
    const x = names
      ? nameScale(xTitle, names)
      : { ...numberScale(xTitle, isLog.x), ...roomFor(across, isLog.x, values ? 0.04 : 0.001) };
    if (values?.length < 10) {
      delete x.ticks.maxTicksLimit;
      x.afterBuildTicks = (scale) => {
        scale.ticks = values.filter((value) => value >= scale.min).map((value) => ({ value }));
      };
    }
    scatter(canvas, datasets, {
      underlay: drawSpreads,
      scales: { x, y: metricScale(shown, metric, yTitle, isLog.y) },
      layout: { padding: { top: 4, right: 8 } },
      legend: {
        display: series.some((each) => each.name),
        labels: { filter: (item) => item.strokeStyle !== MUTED && item.fillStyle !== MUTED },
      },
      tooltip: settingTooltip((raw) => (names ? "" : `${xTitle} = ${formatNumber(raw.x)}`)),
    });
  });
}
