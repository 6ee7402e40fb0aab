// The settings that the page holds, what the reader has chosen, and the questions asked of both.
// A null statistic is an infinite one: too many runs failed.

const report = JSON.parse(document.getElementById("data").textContent);

const MOST_LEVELS = 40;
const POOLED_LEVELS = 10;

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
  if (text.length > 32) return text.startsWith("/") ? `…${text.slice(-31)}` : `${text.slice(0, 31)}…`;
  return text || "–";
}

/** A level is a value of the axis or, if it has very many, a range of them. */
function makeAxis(axis, index) {
  const entries = Object.entries(axis.values);
  const applying = entries.filter(([, text]) => text !== "");
  const step = applying.length > MOST_LEVELS ? Math.ceil(applying.length / POOLED_LEVELS) : 1;
  const groups = [];
  for (let first = 0; first < applying.length; first += step) {
    groups.push(applying.slice(first, first + step));
  }
  if (applying.length < entries.length) groups.push(entries.slice(-1));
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
    isPooled: step > 1,
    isNumeric: applying.every(([, text]) => isNumber(text)),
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

/** By problem, and best first in each: so the first setting of any group is its best. */
const settings = report.settings
  .map(([number, problem, rank, rankedBy, runs, failures, interval, codes, spreads]) => ({
    number, problem, rank, rankedBy, runs, failures, interval, codes, spreads,
    curves: report.curves[number],
    picture: report.pictures.find((picture) => picture.setting === number),
  }))
  .sort((a, b) => a.problem - b.problem || a.rank - b.rank);

const colourAxes = tunedAxes.filter((axis) => axis.levels.length <= 12);

const view = {
  metric: settings[0].rankedBy,
  usesMean: false,
  colourAxis:
    colourAxes.find((axis) => axis.isChoice) ??
    colourAxes.find((axis) => !axis.isNumeric) ??
    colourAxes[0],
  againstEvaluations: false,
  showsAllRanks: false,
};

function filteredSettings() {
  return settings.filter((setting) =>
    axes.every((axis) => axis.chosen.size === 0 || axis.chosen.has(axis.level(setting))));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

function bestOfEach(group, keyOf) {
  return groupBy(group, keyOf).map((members) => members[0]);
}

function byProblem(group) {
  return groupBy(group, (setting) => setting.problem);
}

/** Those of `among` that take more than one value in `group`. */
function varying(among, group) {
  return among.filter((axis) => group.some((setting) => axis.text(setting) !== axis.text(group[0])));
}

/** Groups that a plot over `plotted` must keep apart, as their problems differ in other ways. */
function byOtherProblemAxes(group, plotted) {
  const others = problemAxes.filter((axis) => !plotted.includes(axis));
  return groupBy(group, (setting) =>
    JSON.stringify([setting.rankedBy, others.map((axis) => axis.text(setting))]));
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

function statisticName(metric) {
  if (metrics.get(metric).isShare) return `share ${metric}`;
  return `${view.usesMean ? "mean" : "median"} ${metric}`;
}

function describe(setting, among) {
  return among
    .filter((axis) => axis.text(setting) !== "")
    .map((axis) => {
      const value = shortValue(axis.text(setting));
      const speaksForItself = axis.isChoice || /^[a-z_]{4,}$/.test(value) && !/^(true|false|none|auto|full)$/.test(value);
      return speaksForItself ? value : `${axis.shortKey} = ${value}`;
    })
    .join(", ");
}

/** One setting for each colour or, if nothing is compared, the few best. */
function contenders(group) {
  const axis = view.colourAxis;
  const best = axis ? bestOfEach(group, axis.level) : group.slice(0, 5);
  return best.map((setting, place) => ({
    setting,
    colour: colour(axis ? axis.level(setting).place : place),
    name: describe(setting, axis ? [axis] : varying(tunedAxes, best)) || (best.length > 1 ? "–" : ""),
  }));
}
