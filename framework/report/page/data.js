// The settings that the page holds, what the reader has chosen, and the questions asked of both.
// A null statistic is an infinite one: too many runs failed.

const report = JSON.parse(document.getElementById("data").textContent);

function formatNumber(value, digits = 4) {
  if (value === null) return "failed";
  const size = Math.abs(value);
  if (size >= 1000 && size < 1e7) return Math.round(value).toLocaleString("en-US");
  const rounded = Number(value.toPrecision(digits));
  return size > 0 && (size < 1e-3 || size >= 1e7) ? rounded.toExponential() : String(rounded);
}

function isNumber(text) {
  return text !== "" && Number.isFinite(Number(text));
}

function shortValue(text) {
  if (isNumber(text) && text.length > 7) return formatNumber(Number(text));
  if (text.length > 32)
    return text.startsWith("/") ? `…${text.slice(-31)}` : `${text.slice(0, 31)}…`;
  return text || "–";
}

/** A level is a value of the axis or, if it has very many, a range of them. */
function makeAxis(axis, index) {
  const entries = Object.entries(axis.values);
  const applying = entries.filter(([, text]) => text !== "");
  const groups = groupBy(entries, ([code, text]) => text && Math.floor(code / axis.poolSize));
  const levelOfCode = new Map();
  const levels = groups.map((group, place) => {
    const ends = new Set([group[0], group.at(-1)].map(([, text]) => shortValue(text)));
    const level = { place, name: [...ends].join(" … "), text: group[group.length >> 1][1] };
    group.forEach(([code]) => levelOfCode.set(Number(code), level));
    return level;
  });
  return {
    ...axis,
    levels,
    isPooled: axis.poolSize > 1,
    isNumeric: applying.every(([, text]) => isNumber(text)),
    speaksForItself:
      axis.isChoice ||
      applying.some(([, text]) => /^(?!(true|false|none|auto|full)$)[a-z_]{4,}$/.test(text)),
    shortKey: axis.key.slice(axis.key.indexOf(".") + 1),
    chosen: new Set(),
    text: (setting) => axis.values[setting.codes[index]],
    level: (setting) => levelOfCode.get(setting.codes[index]),
  };
}

const allAxes = report.axes.map(makeAxis);
const axes = allAxes.filter((axis) => !axis.isImplied);
const problemAxes = axes.filter((axis) => axis.isOfProblem);
const tunedAxes = axes.filter((axis) => !axis.isOfProblem);
const metrics = new Map(report.metrics.map((metric, index) => [metric.name, { ...metric, index }]));

const FIELDS = "number problem rank rankedBy runs failures interval codes spreads".split(" ");
const pictures = new Map(report.pictures.map((picture) => [picture.setting, picture]));

/** By problem, and best first in each: so the first setting of any group is its best. */
const settings = report.settings
  .map((values) => Object.fromEntries(FIELDS.map((name, place) => [name, values[place]])))
  .map((it) => ({ ...it, curves: report.curves[it.number], picture: pictures.get(it.number) }))
  .sort((a, b) => a.problem - b.problem || a.rank - b.rank);

/** Beyond this many levels, only the best get a colour. */
const MOST_COLOURS = 7;
const colourAxes = tunedAxes.filter(
  (axis) => !axis.isNumeric || axis.levels.length <= MOST_COLOURS,
);

function isTrainingLoss(name) {
  return metrics.get(name).isLoss && metrics.get(name).onTraining === name;
}

/** Where most settings stop at one target loss, what tells them apart is how soon. */
function firstMetric() {
  const { rankedBy, problem } = settings[0];
  const median = (setting) => setting.spreads[metrics.get(rankedBy).index][1] ?? Infinity;
  const rivals = settings.filter((setting) => setting.problem === problem);
  const isRace =
    report.statuses.converged > report.runs / 2 &&
    isTrainingLoss(rankedBy) &&
    rivals.length > 2 &&
    median(rivals[0]) > 0 &&
    median(rivals[rivals.length >> 1]) < 1.02 * median(rivals[0]);
  return isRace ? report.unit : rankedBy;
}

const view = {
  metric: firstMetric(),
  usesMean: false,
  colourAxis:
    colourAxes.find((axis) => axis.isChoice) ??
    colourAxes.find((axis) => axis.levels.length > MOST_COLOURS) ??
    colourAxes.find((axis) => !axis.isNumeric) ??
    colourAxes[0],
  against: report.unit,
  showsAllRanks: false,
};

function filteredSettings() {
  return settings.filter((setting) =>
    axes.every((axis) => axis.chosen.size === 0 || axis.chosen.has(axis.level(setting))),
  );
}

function groupBy(items, keyOf) {
  return [...Map.groupBy(items, keyOf).values()];
}

function bestOfEach(group, keyOf) {
  return groupBy(group, keyOf).map((members) => members[0]);
}

function byProblem(group) {
  return groupBy(group, (setting) => setting.problem);
}

/** Those of `among` that take more than one value in `group`. */
function varying(among, group) {
  return among.filter((axis) => new Set(group.map(axis.text)).size > 1);
}

function occurring(levels, axis, group) {
  return levels.filter((level) => group.some((setting) => axis.level(setting) === level));
}

/** Groups that a plot over `plotted` must keep apart, as their problems differ in other ways. */
function byOtherProblemAxes(group, plotted) {
  const others = problemAxes.filter((axis) => !plotted.includes(axis));
  return groupBy(group, (setting) =>
    JSON.stringify([setting.rankedBy, others.map((axis) => axis.text(setting))]),
  );
}

/** The centre and the quartiles of a metric, or nothing if the setting does not measure it. */
function spreadOf(setting, metric) {
  const spread = setting.spreads[metrics.get(metric).index];
  if (!spread) return undefined;
  const [low, median, high, mean] = spread;
  // The share of runs that succeed is a mean, and has no quartiles worth showing.
  if (metrics.get(metric).isShare) return { y: mean, low: mean, high: mean };
  return { y: view.usesMean ? mean : median, low, high };
}

function formatMetric(value, metric, digits = 4) {
  return metrics.get(metric).isShare
    ? `${formatNumber(100 * value, 3)}%`
    : formatNumber(value, digits);
}

/** The metrics to show beside `shown`. */
function companions(shown) {
  const heldOut = shown.flatMap((name) => metrics.get(name).heldOut);
  const names = [view.metric, ...heldOut, report.ownMetric];
  const score = heldOut.find((name) => metrics.get(name).isHigherBetter);
  if (shown.some(isTrainingLoss) && score) names.splice(2, 0, metrics.get(score).onTraining);
  const value = (setting, name) => spreadOf(setting, name)?.y;
  if (
    report.statuses.converged > report.runs / 50 &&
    settings.some((setting) => value(setting, "converged") > 0 && value(setting, report.unit) > 1)
  ) {
    if (settings.some((setting) => value(setting, "converged") < 1)) names.push("converged");
    names.push(report.unit);
  }
  return [...new Set(names)].filter((name) => name && (shown.length > 1 || name !== shown[0]));
}

function statisticName(metric) {
  if (metrics.get(metric).isShare) return `share ${metric}`;
  return `${view.usesMean ? "mean" : "median"} ${metric}`;
}

function describe(setting, among) {
  return among
    .filter((axis) => axis.text(setting) !== "")
    .map((axis) => {
      const value = shortValue(axis.text(setting));
      return axis.speaksForItself ? value : `${axis.shortKey} = ${value}`;
    })
    .join(", ");
}

/** A figure's title, with the values of `among` that all of its settings have. */
function titled(title, setting, among = problemAxes) {
  return [title, describe(setting, among)].filter(Boolean).join(": ");
}

/** The levels of `axis` by their places in each problem, the best first. */
function levelsByMerit(axis, group) {
  const merit = new Map(axis.levels.map((level) => [level, 0]));
  for (const members of byProblem(group)) {
    bestOfEach(members, axis.level).forEach((setting, place) =>
      merit.set(axis.level(setting), merit.get(axis.level(setting)) + 1 / (place + 1)),
    );
  }
  return axis.levels.toSorted((a, b) => merit.get(b) - merit.get(a));
}

/** The levels that have a colour, which they keep in every figure. */
let colouredLevels = [];

function chooseColours(group) {
  const levels = view.colourAxis?.levels ?? [];
  colouredLevels =
    levels.length > MOST_COLOURS
      ? levelsByMerit(view.colourAxis, group).slice(0, MOST_COLOURS)
      : levels;
}

function colourOf(setting) {
  const place = colouredLevels.indexOf(view.colourAxis?.level(setting));
  return place < 0 ? MUTED : colour(place);
}

/** One setting for each level of the colours' axis or, if there is none, the few best. */
function contenders(group) {
  const axis = view.colourAxis;
  const best = axis ? bestOfEach(group, axis.level) : group.slice(0, 5);
  return best.map((setting, place) => ({
    setting,
    colour: axis ? colourOf(setting) : colour(place),
    name:
      describe(setting, axis ? [axis] : varying(tunedAxes, best)) || (best.length > 1 ? "–" : ""),
  }));
}
