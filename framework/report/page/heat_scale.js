// The colours of a heat map, and the bar that explains them.

/** A stretch of values, with the place of each from 0 at `low` to 1 at `high`. */
function heatBand(low, high, isLog, paint) {
  const scaled = isLog ? Math.log : Number;
  const shareOf = (value) =>
    high > low
      ? (scaled(Math.max(value, low)) - scaled(low)) / (scaled(high) - scaled(low))
      : Number(value >= high);
  return { low, high, isLog, shareOf, paint };
}

/**
 * From a value to its colour: darker is better, and a few outliers do not wash out the rest.
 * Values that are worse than `line` are warm. It has a band for each side, the lower first.
 */
function heatScale(view, all, metric, line = null) {
  const sign = metrics.get(metric).isHigherBetter ? 1 : -1;
  const isWorse = (value) => line !== null && sign * value < sign * line;
  const { log, range } = view.finding.choices;
  const band = (ends, paint) => {
    const [low, high] = extent(ends);
    const isLog = low > 0 && (log?.includes("y") ?? suitsLogScale(ends, 10));
    return heatBand(low, high, isLog, (share) => paint(sign > 0 ? share : 1 - share));
  };
  const bestLast = (values) => (sign > 0 ? values : values.toReversed());
  const worstOf = (values) => values[Math.floor(values.length / 12)];
  const finite = all.filter((value) => value !== null);
  const good = bestLast(
    withoutBlowUps(
      finite.filter((value) => !isWorse(value)),
      metric,
    ),
  );
  const bad = bestLast(finite.filter(isWorse).sort((a, b) => a - b));
  const [worst, best] = range ? bestLast(range.map(Number)) : [worstOf(good), good.at(-1)];
  // Beside orange, the palest shades would not look like the other side.
  const palest = line === null ? 0 : 0.2;
  const cool = band([line ?? worst, best], (share) => shade(palest + (1 - palest) * share));
  const warm =
    bad.length > 0 && band([line, range ? worst : worstOf(bad)], (share) => warmShade(1 - share));
  return {
    bands: bestLast([warm, good.length > 0 && cool].filter(Boolean)),
    extremes: extent(finite),
    hasFailures: finite.length < all.length,
    format: (values) =>
      metrics.get(metric).isShare
        ? values.map((it) => formatMetric(it, metric))
        : formatApart(values, 3),
    fillOf: (value) => {
      if (value === null) return channels(FAILURE);
      const { paint, shareOf } = isWorse(value) ? warm : cool;
      return paint(shareOf(value));
    },
  };
}

/** The scale of a picture, from its least value to its greatest. */
function plainHeatScale(values) {
  const band = heatBand(...extent(values), false, shade);
  return {
    bands: [band],
    format: (ticks) => formatApart(ticks, 2),
    fillOf: (value) => shade(band.shareOf(value)),
  };
}

/** The values to mark on a band: its ends, and round ones that keep clear of them. */
function bandTicks({ low, high, isLog, shareOf }, height) {
  const ticks = [low];
  for (const value of roundValues(low, high, isLog)) {
    const gaps = [shareOf(value) - shareOf(ticks.at(-1)), 1 - shareOf(value)];
    if (Math.min(...gaps) * height > 16) ticks.push(value);
  }
  return high > low ? [...ticks, high] : ticks;
}

/** The room that the bar needs beside a plot. */
function colourBarWidth({ bands, format, hasFailures }) {
  const texts = bands.flatMap((band) => format(bandTicks(band, 1000)));
  return 44 + 7 * Math.max(hasFailures ? 6 : 0, ...texts.map((text) => text.length));
}

/** Draws the bar down from `top`, with a patch for failures below it if there are any. */
function drawColourBar(
  context,
  { bands, format, extremes = [], hasFailures },
  [left, top, bottom],
) {
  const style = { fillStyle: FAINT, textAlign: "left" };
  const end = bottom - (hasFailures ? 24 : 0);
  const height = (end - top - 5) / bands.length;
  bands.forEach((band, place) => {
    const base = end - place * height;
    for (let up = 0; up < height; up++) {
      context.fillStyle = `rgb(${band.paint(band.high > band.low ? up / height : 1)})`;
      context.fillRect(left, base - up - 1.5, 12, 1.5);
    }
    const ticks = bandTicks(band, height);
    format(ticks).forEach((text, tick) => {
      // Two bands meet at one value.
      if (place > 0 && tick === 0) return;
      const isTop = place === bands.length - 1 && tick === ticks.length - 1;
      const beyond =
        (isTop && extremes[1] > band.high && "≥ ") ||
        (tick === 0 && extremes[0] < band.low && "≤ ");
      drawText(
        context,
        style,
        (beyond || "") + text,
        left + 16,
        base - band.shareOf(ticks[tick]) * height,
      );
    });
  });
  if (hasFailures) {
    Object.assign(context, { fillStyle: FAILURE }).fillRect(left, bottom - 12, 12, 12);
    drawText(context, style, "failed", left + 16, bottom - 5);
  }
}

/** The options that put a bar to the right of a chart. */
function withColourBar(scale) {
  return {
    layout: { padding: { right: colourBarWidth(scale) } },
    overlay: (context, { x, y }) => drawColourBar(context, scale, [x.right + 10, y.top, y.bottom]),
  };
}
