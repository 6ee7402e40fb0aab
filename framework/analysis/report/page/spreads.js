// Plots of a metric with its quartiles: lines with bands, and points with bars.

/** The quartiles of each line as a band, and of each lone point as a bar; a cross for a failure. */
function drawSpreads(context, chart) {
  const { x, y } = chart.scales;
  const height = (value, edge) =>
    value === null || (y.type === "logarithmic" && value <= 0) ? edge : y.getPixelForValue(value);
  chart.data.datasets.forEach((dataset, index) => {
    if (!chart.isDatasetVisible(index) || (dataset.showLine && dataset.borderColor === MUTED))
      return;
    const ends = dataset.data
      .filter((point) => point.y !== null)
      .map((point) => [
        x.getPixelForValue(point.x),
        height(point.low, y.bottom),
        height(point.high, y.top),
        point.colour,
      ]);
    Object.assign(context, {
      font: `11px ${FONT}`,
      textAlign: "center",
      fillStyle: dataset.borderColor,
    });
    for (const point of dataset.data.filter(({ failure }) => failure)) {
      context.fillText(
        "✕",
        x.getPixelForValue(point.x),
        point.failure < 0 ? y.bottom - 3 : y.top + 10,
      );
    }
    context.beginPath();
    if (dataset.showLine && ends.length > 1) {
      ends.forEach(([across, low]) => context.lineTo(across, low));
      ends.reverse().forEach(([across, , high]) => context.lineTo(across, high));
      context.fillStyle = dataset.borderColor + (chart.data.datasets.length > 4 ? "14" : "24");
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

/** Shows a point's value and quartiles, and the setting that it stands for. */
function settingTooltip(spreadAt, titleAt = () => "") {
  return {
    displayColors: false,
    callbacks: {
      title: ([item]) => item && titleAt(item.raw),
      label: ({ raw }) => spreadText(spreadAt(raw)),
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
  const isShown = (value) => value !== null && (!isLog || value > 0);
  const [least, most] = extent(
    withoutBlowUps(points.map((point) => point.y).filter(isShown), metric),
  );
  const span = 2 * Math.max(most - least, Math.abs(most));
  const [floor, ceiling] = isLog ? [least / 30, most * 30] : [least - span, most + span];
  const values = points.flatMap((point) => [point.y, point.low, point.high]).filter(isShown);
  return {
    ...scale,
    ...roomFor(
      values.map((value) => Math.min(Math.max(value, floor), ceiling)),
      isLog,
    ),
  };
}

/** On a logarithmic scale, zero has no place. */
function onScale(value, isLog) {
  return isLog && value <= 0 ? null : value;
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
  const isLog = { x: plot.isLogX, y: suitsLogMetric(metric, points) };
  const gap = names ? Math.min(0.16, 0.7 / series.length) : 0;
  const draw = () => {
    Chart.getChart(canvas)?.destroy();
    const datasets = series.map((each, index) =>
      spreadDataset(each, gap * (index - (series.length - 1) / 2), isLog, plot),
    );
    const shown = datasets.flatMap(({ data }) => data);
    const x = names
      ? nameScale(xTitle, names)
      : {
          ...numberScale(xTitle, isLog.x),
          ...roomFor(
            shown.map((point) => point.x),
            isLog.x,
            values ? 0.04 : 0.001,
          ),
        };
    if (values?.length < 10) {
      delete x.ticks.maxTicksLimit;
      x.afterBuildTicks = (scale) => {
        scale.ticks = values.filter((value) => value >= scale.min).map((value) => ({ value }));
      };
    }
    new Chart(canvas, {
      type: "scatter",
      data: { datasets },
      plugins: [underlay(drawSpreads)],
      options: {
        scales: { x, y: metricScale(shown, metric, yTitle, isLog.y) },
        layout: { padding: { top: 4, right: 8 } },
        interaction: { mode: "nearest", intersect: false },
        plugins: {
          legend: {
            display: series.some((each) => each.name),
            labels: { filter: (item) => item.strokeStyle !== MUTED && item.fillStyle !== MUTED },
          },
          tooltip: settingTooltip(
            (raw) => raw,
            (raw) => (names ? "" : `${xTitle} = ${formatNumber(raw.x)}`),
          ),
        },
      },
    });
  };
  for (const scale of names ? ["y"] : ["y", "x"]) {
    tools.prepend(
      toggle(`log ${scale}`, isLog[scale], (isOn) => {
        isLog[scale] = isOn;
        draw();
      }),
    );
  }
  draw();
}
