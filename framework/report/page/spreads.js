// Plots of a metric with its quartiles: lines with bands, and points with bars.

/** The quartiles of each line as a band, and of each lone point as a bar. */
function drawSpreads(context, { x, y }, datasets) {
  for (const { data, showLine, borderColor } of datasets) {
    if (showLine && borderColor === MUTED) continue;
    const ends = data
      .filter((point) => point.y !== null)
      .map((point) => [
        pixelOf(x, point.x),
        pixelOf(y, point.low, y.bottom),
        pixelOf(y, point.high, y.top),
        point.colour,
      ]);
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
  }
}

/** Crosses for failures, and a triangle for a point that lies off the scale. */
function drawFailures(context, { x, y }, datasets, metric) {
  const [edge, inwards] = metrics.get(metric).isHigherBetter
    ? [y.bottom - 7, -10]
    : [y.top + 6, 10];
  const stacks = new Map();
  const atEdge = (across) => {
    const place = Math.round(across / 6);
    stacks.set(place, (stacks.get(place) ?? -1) + 1);
    return edge + inwards * Math.min(stacks.get(place), 3);
  };
  for (const { data, borderColor, pointRadius } of datasets) {
    for (const point of data) {
      const [across, ink] = [pixelOf(x, point.x), point.colour ?? borderColor];
      if (point.isAtFailure) drawCross(context, across, atEdge(across), ink);
      else if (point.hasFailedRival) drawCross(context, across, edge, MUTED, 3);
      if (point.y === null || pointRadius === 0) continue;
      if (point.y > y.max) drawText(context, { fillStyle: ink }, "▲", across, y.top + 5);
      else if (point.y < y.min) drawText(context, { fillStyle: ink }, "▼", across, y.bottom - 5);
      else if (point.hasFailedRuns)
        drawCross(context, across + 8, pixelOf(y, point.y) - 8, ink, 2.5);
    }
  }
}

function failureRemark(points) {
  const marks = [
    points.some((point) => point.isAtFailure) && "✕ marks a failed setting",
    points.some((point) => point.hasFailedRival) &&
      "a grey ✕ marks a value at which another setting failed",
    points.some((point) => point.hasFailedRuns) && "a small ✕ marks some failed runs",
  ];
  return marks.filter(Boolean).join("; ");
}

function spreadText({ y, low, high }) {
  const [centre, from, to] = formatApart([y, low, high]);
  return low === high ? centre : `${centre} (quartiles ${from} to ${to})`;
}

/** Shows a point's value and quartiles, and the setting that it stands for. */
function settingTooltip(titleAt = () => "") {
  return {
    displayColors: false,
    callbacks: {
      title: ([item]) => item && titleAt(item.raw),
      label: ({ raw }) => [raw.metric, spreadText(raw.spread ?? raw)].filter(Boolean).join(" "),
      afterLabel: ({ raw: { setting } }) =>
        [...axes.map((axis) => describe(setting, [axis])), failureText(setting)].filter(Boolean),
    },
  };
}

/** Limits a little beyond `values`. */
function roomFor(values, isLog, share = 0.05) {
  const [low, high] = extent(values);
  if (isLog) {
    const margin = high > low ? (high / low) ** share : 1.001;
    return low <= high ? { min: low / margin, max: high * margin } : {};
  }
  const margin = share * (high - low || Math.abs(high) || 1);
  return low <= high ? { min: low - margin, max: high + margin } : {};
}

/** The scale of a metric. A band may widen it, but not so far that the lines flatten. */
function metricScale(view, all, metric, title, isLog) {
  const scale = numberScale(title, isLog);
  const [min, max] = view.finding.choices.range?.map(Number) ?? [];
  if (max !== undefined && (min > 0 || !isLog)) return { ...scale, min, max };
  if (metrics.get(metric).isShare && !isLog) {
    scale.ticks.callback = (value) => formatMetric(value, metric);
    return { ...scale, ...roomFor([0, 1], false) };
  }
  const sound = all.filter(({ setting }) => !hasFailed(setting));
  const points = sound.length > 0 ? sound : all;
  const isShown = (value) => onScale(value, isLog) !== null;
  const centres = points.map((point) => point.y).filter(isShown);
  const [least, most] = extent(withoutBlowUps(centres, metric));
  const span = 2 * Math.max(most - least, Math.abs(most));
  const [floor, ceiling] = isLog ? [least / 30, most * 30] : [least - span, most + span];
  const values = points.flatMap((point) => [point.y, point.low, point.high]).filter(isShown);
  const clamped = values.map((value) => Math.min(Math.max(value, floor), ceiling));
  const heights = referenceHeights(referencesOf(view, metric), points).filter(isShown);
  return { ...scale, ...roomFor([...clamped, ...heights], isLog) };
}

const DASHES = [[], [6, 4], [2, 3], [9, 3, 2, 3]];
const POINT_STYLES = ["circle", "triangle", "rect", "rectRot"];

function spreadDataset(each, shift, isLog, { names, values }) {
  const points = each.points.filter((point) => !isLog.x || point.x > 0);
  const hasMarks = names || values?.length < 60 || points.length === 1;
  const style = (each.style ?? 0) % DASHES.length;
  return {
    label: each.name,
    data: points.map((point) => ({ ...point, x: point.x + shift, y: onScale(point.y, isLog.y) })),
    showLine: !names,
    borderColor: each.colour,
    backgroundColor: each.colour,
    pointBackgroundColor: points.map((point) => point.colour ?? each.colour),
    pointBorderWidth: 0,
    borderWidth: each.colour === MUTED ? 0.7 : points.length > 150 ? 1.4 : 2,
    borderJoinStyle: "round",
    order: Number(each.colour === MUTED),
    borderDash: DASHES[style],
    pointStyle: POINT_STYLES[style],
    pointRadius: hasMarks ? (names ? 5 : 3.5) / (each.colour === MUTED ? 2 : 1) : 0,
    clip: hasMarks ? 6 : 0,
  };
}

/** Those of the ascending `values` that have room for a label on the scale. */
function keptApart(values, { min, max, type, chart }) {
  const scaled = type === "logarithmic" ? Math.log : Number;
  const pixel = (value) => ((chart.width - 70) * scaled(value)) / (scaled(max) - scaled(min));
  const room = (value) => 3.6 * formatNumber(value).length + 3;
  return values
    .filter((value) => value >= min)
    .reduce((kept, value) => {
      const last = kept.at(-1);
      const fits = last === undefined || pixel(value) - pixel(last) > room(value) + room(last);
      return fits ? [...kept, value] : kept;
    }, []);
}

/** Lines that differ in their dashes are shown as lines; else a dot says enough. */
function legendLabels(datasets) {
  const hasDashes = datasets.some(({ showLine, borderDash }) => showLine && borderDash.length > 0);
  const item = ({ label, hidden, borderColor, borderDash, pointStyle }, datasetIndex) => ({
    text: label,
    hidden,
    datasetIndex,
    fontColor: INK,
    fillStyle: borderColor,
    strokeStyle: borderColor,
    ...(hasDashes ? { pointStyle: "line", lineDash: borderDash, lineWidth: 2 } : { pointStyle }),
  });
  return {
    ...(hasDashes && { pointStyleWidth: 22, boxWidth: 22 }),
    generateLabels: () =>
      datasets.map(item).filter(({ text, fillStyle }) => text && fillStyle !== MUTED),
  };
}

/** The series of several metrics in one plot: told apart by colour if it is free, else by dashes. */
function seriesOfMetrics(shown, seriesOf) {
  if (shown.length === 1) return seriesOf(shown[0]);
  const shortName = (name) => {
    const { isComponent, quantity } = metrics.get(name);
    return isComponent && commonName(shown) ? name.slice(quantity.length + 1) : name;
  };
  const all = shown.map(seriesOf);
  const isColourFree = all.every((series) => series.length <= 1);
  return all.flatMap((series, place) =>
    series.map((each) => ({
      ...each,
      name: [!isColourFree && each.name, shortName(shown[place])].filter(Boolean).join(", "),
      ...(isColourFree ? { colour: colour(place) } : { style: place }),
      points: each.points.map((point) => ({ ...point, metric: shown[place], colour: undefined })),
    })),
  );
}

/** What several metrics have in common, for the title of their scale. */
function commonName(shown) {
  const quantities = new Set(shown.map((name) => metrics.get(name).quantity));
  if (shown.length === 1) return shown[0];
  return quantities.size === 1 ? [...quantities][0] : "";
}

/**
 * Plots `series`, each {name, colour, style, points: [{x, y, low, high, setting, colour}]}.
 * With `names`, x is an index into them; `values` are an axis's, and are marked. The reader can
 * switch each numeric scale.
 */
function plotSpreads(canvas, card, view, series, plot) {
  const { metric, xTitle, yTitle, names, values, otherPoints = [] } = plot;
  const points = series.flatMap((each) => each.points);
  const logScales = { y: suitsLogMetric(metric, points), ...(!names && { x: plot.isLogX }) };
  const gap = names ? Math.min(0.16, 0.7 / series.length) : 0;
  drawWithLogToggles(view, card, logScales, (isLog) => {
    const datasets = series.map((each, index) =>
      spreadDataset(each, gap * (index - (series.length - 1) / 2), isLog, plot),
    );
    const visible = () => datasets.filter(({ hidden }) => !hidden);
    const shown = datasets.flatMap(({ data }) => data);
    const across = shown.map((point) => point.x);
    const x = names
      ? nameScale(xTitle, names)
      : { ...numberScale(xTitle, isLog.x), ...roomFor(across, isLog.x, values ? 0.04 : 0.001) };
    if (values?.length < 10) {
      delete x.ticks.maxTicksLimit;
      x.afterBuildTicks = (scale) => {
        scale.ticks = keptApart(values, scale).map((value) => ({ value }));
      };
    }
    scatter(canvas, datasets, {
      underlay: (context, scales) => drawSpreads(context, scales, visible()),
      overlay: (context, scales) => {
        drawReferences(context, scales, referencesOf(view, metric), visible());
        drawFailures(context, scales, visible(), metric);
      },
      scales: { x, y: metricScale(view, [...shown, ...otherPoints], metric, yTitle, isLog.y) },
      layout: { padding: { top: 4, right: 8 } },
      legend: {
        display:
          series.some(({ name }) => name) &&
          series.filter((it) => it.colour !== MUTED).length <= 16,
        labels: legendLabels(datasets),
        onClick: hidingByLegend(card, datasets),
      },
      tooltip: settingTooltip((raw) => (names ? "" : `${xTitle} = ${formatNumber(raw.x)}`)),
    });
  });
}
