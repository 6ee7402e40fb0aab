// The settings that the page holds, and the questions asked of them.

const report = JSON.parse(document.getElementById("data").textContent);

function groupBy(items, keyOf) {
  return [...Map.groupBy(items, keyOf).values()];
}

/** At most `most` items, evenly spread. */
function spreadOut(items, most) {
  if (items.length <= most || most === 1) return items.slice(0, most);
  return Array.from(
    { length: most },
    (_, place) => items[Math.round((place * (items.length - 1)) / (most - 1))],
  );
}

/** A level is a value of the axis or, if it has very many, a range of them. */
function makeAxis(axis, index) {
  const entries = Object.entries(axis.values);
  const applying = entries.filter(([, text]) => text !== "");
  const groups = groupBy(entries, ([code, text]) => text && Math.floor(code / axis.poolSize));
  const levelOfCode = new Map();
  const levels = groups.map((group, place) => {
    const texts = group.map(([, text]) => text);
    const ends = new Set([texts[0], texts.at(-1)].map(shortValue));
    const level = { place, name: [...ends].join(" … "), text: texts[texts.length >> 1], texts };
    group.forEach(([code]) => levelOfCode.set(Number(code), level));
    return level;
  });
  const spans = ({ texts }, typed) => {
    const slack = 5e-6 * Math.abs(typed);
    return texts[0] !== "" && texts[0] - slack <= typed && typed <= Number(texts.at(-1)) + slack;
  };
  return {
    ...axis,
    levels,
    isPooled: axis.poolSize > 1,
    isNumeric: applying.every(([, text]) => isNumber(text)),
    speaksForItself:
      axis.isChoice ||
      applying.some(([, text]) => /^(?!(true|false|none|auto|full)$)[a-z_]{4,}$/.test(text)),
    shortKey: axis.key.slice(axis.key.indexOf(".") + 1),
    code: (setting) => setting.codes[index],
    text: (setting) => axis.values[setting.codes[index]],
    level: (setting) => levelOfCode.get(setting.codes[index]),
    /** The level of a value as the address or the experiment file spells it. */
    levelNamed: (typed) =>
      levels.find(({ texts }) => texts.some((text) => (text || "–") === typed)) ??
      levels.find((level) => isNumber(typed) && spans(level, Number(typed))),
  };
}

const allAxes = report.axes.map(makeAxis);
const axes = allAxes.filter((axis) => !axis.isImplied);
const problemAxes = axes.filter((axis) => axis.isOfProblem);
const tunedAxes = axes.filter((axis) => !axis.isOfProblem);
const metrics = new Map(report.metrics.map((metric, index) => [metric.name, { ...metric, index }]));

function axisNamed(key) {
  return allAxes.find((axis) => axis.key === key);
}

const FIELDS = "number problem rank rankedBy runs failures classes interval codes spreads";
const pictures = new Map(report.pictures.map((picture) => [picture.setting, picture]));

const heldSettings = report.settings.map((values, index) => {
  const setting = Object.fromEntries(FIELDS.split(" ").map((name, place) => [name, values[place]]));
  const { number } = setting;
  return { ...setting, index, curves: report.curves[number], picture: pictures.get(number) };
});
const holdsAllSettings = heldSettings.length === report.measuredSettings;

/** By problem, and best first in each: so the first setting of any group is its best. */
function inOrder(order) {
  return report.orders[order].map((index) => heldSettings[index]);
}

const settings = inOrder(report.ownOrders[0]);
const rankingMetrics = [...new Set(settings.map((setting) => setting.rankedBy))];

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
  const present = new Set(group.map(axis.level));
  return levels.filter((level) => present.has(level));
}

/** The axes of problems, without `plotted` and those that only move along with them. */
function otherProblemAxes(plotted) {
  const own = plotted.filter((axis) => axis?.isOfProblem);
  const groups = groupBy(settings, (setting) => own.map((axis) => axis.code(setting)).join());
  return problemAxes.filter((axis) => groups.some((group) => varying([axis], group).length > 0));
}

/** Groups that a plot over `plotted` must keep apart, as their problems differ in other ways. */
function byOtherProblemAxes(group, plotted) {
  const others = otherProblemAxes(plotted);
  return groupBy(group, (setting) =>
    [setting.rankedBy, ...others.map((axis) => axis.code(setting))].join(),
  );
}

/** Statistics as the page's data lists them: a lone number stands for all. */
function statisticsFrom([median, low = median, high = median, mean = median, best = median]) {
  return median === undefined ? undefined : { median, low, high, mean, best };
}

/** Nothing if the setting does not measure the metric, or it is undefined there. */
function statisticsOf(setting, metric) {
  return statisticsFrom(setting.spreads[metrics.get(metric).index] ?? []);
}

/** Whether it was measured and has no value, as AUC has none on rows of one class. */
function isUndefined(setting, metric) {
  return setting.spreads[metrics.get(metric).index] === null;
}

/** The centre and the quartiles of a metric, or nothing if the setting does not measure it. */
function spreadOf(setting, metric, statistic) {
  const found = statisticsOf(setting, metric);
  if (!found) return undefined;
  // The share of runs that succeed is a mean, and has no quartiles worth showing.
  if (metrics.get(metric).isShare) return { y: found.mean, low: found.mean, high: found.mean };
  return { y: found[statistic], low: found.low, high: found.high };
}

function hasFailed(setting) {
  return 2 * setting.failures >= setting.runs;
}

function failureText({ failures, runs }) {
  if (failures === 0) return "";
  return runs > 1 ? `${failures} of ${runs} failed` : "failed";
}

function formatMetric(value, metric, digits = 4) {
  return metrics.get(metric).isShare
    ? `${formatNumber(100 * value, 3)}%`
    : formatNumber(value, digits);
}

function isTrainingLoss(name) {
  return metrics.get(name).role === "loss" && metrics.get(name).onTraining === name;
}

/** The metrics to show beside `shown`, beginning with `chosen`. */
function companions(shown, chosen) {
  const heldOut = shown.flatMap((name) => metrics.get(name).heldOut);
  const names = [chosen, ...heldOut, report.ownMetric];
  const score = heldOut.find((name) => metrics.get(name).isHigherBetter);
  if (shown.some(isTrainingLoss) && score) names.splice(2, 0, metrics.get(score).onTraining);
  const value = (setting, name) => spreadOf(setting, name, "median")?.y;
  if (
    report.statuses.converged > report.runs / 50 &&
    settings.some((setting) => value(setting, "converged") > 0 && value(setting, report.unit) > 1)
  ) {
    if (settings.some((setting) => value(setting, "converged") < 1)) names.push("converged");
    names.push(report.unit);
  }
  return [...new Set(names)].filter((name) => name && (shown.length > 1 || name !== shown[0]));
}

function statisticName(metric, statistic) {
  if (metrics.get(metric).isShare) return `share ${metric}`;
  return report.runs > report.settingCount ? `${statistic} ${metric}` : metric;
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
