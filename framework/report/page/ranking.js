// The table of settings, best first.

const FEW_RANKS = 6;
const MOST_RANKS = 2000;

function rangeText(ends, metric) {
  const worst = metrics.get(metric).isHigherBetter ? "−∞" : "∞";
  const texts = formatApart(ends, 3).map((text, end) => (ends[end] === null ? worst : text));
  return ends.every((end) => end === null) ? "–" : texts.join(" … ");
}

/** Of a large grid, only the leading ranks of another order than the usual one are known. */
function rankTexts(view) {
  if (view.order === report.ownOrders[0]) return (setting) => setting.rank;
  const ranks = new Map(
    byProblem(view.unfiltered).flatMap((members) => members.map((it, place) => [it, place + 1])),
  );
  const isKnown = (setting) => holdsAllSettings || ranks.get(setting) <= report.topRanks;
  return (setting) => (isKnown(setting) ? ranks.get(setting) : `> ${report.topRanks}`);
}

/** How sure the ranked figure is, and the best that a run reached. */
function spreadColumns(view) {
  const ranked = (setting) => {
    const metric = view.chosenBy(setting);
    return !metrics.get(metric).isShare && statisticsOf(setting, metric);
  };
  const column = (above, name, text) => [
    above,
    name,
    "number faint",
    (setting) => (ranked(setting) ? text(ranked(setting), setting) : "–"),
  ];
  return [
    view.order === report.ownOrders[0]
      ? column("of the median", "95% interval", (_, it) => rangeText(it.interval, it.rankedBy))
      : column("", "quartiles", ({ low, high }, it) => rangeText([low, high], view.chosenBy(it))),
    column("", "best run", ({ best, median }) => formatApart([best, median])[0]),
  ];
}

function metricText(view, setting, metric) {
  const spread = view.spreadOf(setting, metric);
  if (!spread) return isUndefined(setting, metric) ? "undefined" : "–";
  return formatMetric(spread.y, metric, digitsApart([spread.low, spread.high]));
}

/** Each column is a heading in two lines, a class, and the text for a setting. */
function rankingColumns(view) {
  const chosenBy = [...new Set(view.settings.map((setting) => view.chosenBy(setting)))];
  const hasReplicates = view.settings.some((setting) => setting.runs > 1);
  const above = (metric) =>
    hasReplicates ? statisticName(metric, view.statistic).split(" ")[0] : "";
  return [
    tunedAxes.length > 0 && ["", "rank", "number faint", rankTexts(view)],
    ...axes.map((axis) => [
      axis.key.slice(0, -axis.shortKey.length),
      axis.shortKey,
      "",
      (setting) => shortValue(axis.text(setting)),
    ]),
    chosenBy.length > 1 && ["", "ranked by", "", (setting) => view.chosenBy(setting)],
    [
      above(chosenBy[0]),
      chosenBy.length > 1 ? "value" : chosenBy[0],
      "number main",
      (setting) => metricText(view, setting, view.chosenBy(setting)),
    ],
    ...(hasReplicates ? spreadColumns(view) : []),
    ...companions(chosenBy, view.metric).map((metric) => [
      above(metric),
      metric,
      "number",
      (setting) => metricText(view, setting, metric),
    ]),
    ["", "failures", "number faint", (setting) => `${setting.failures} / ${setting.runs}`],
  ].filter(Boolean);
}

/** The best of each problem and, of a single one, also the best of each colour. */
function leadingSettings(view, problems) {
  if (problems.length > 1) {
    const each = Math.max(1, Math.floor((2 * FEW_RANKS) / problems.length));
    return problems.flatMap((members) => members.slice(0, each)).slice(0, 2 * FEW_RANKS);
  }
  const [members] = problems;
  const colourOf = (setting) => view.colourOf(setting);
  const coloured = bestOfEach(members, colourOf).filter((setting) => colourOf(setting) !== MUTED);
  return members.filter((setting, place) => place < FEW_RANKS || coloured.includes(setting));
}

function rankingNotes(view) {
  const chosenBy = view.chosenBy(view.settings[0]);
  const splitOf = (name) => metrics.get(name).split;
  const staysTrue = splitOf(chosenBy) === splitOf(view.settings[0].rankedBy);
  return [
    tunedAxes.length > 0 &&
      !view.ranksAsUsual &&
      chosenBy !== view.metric &&
      `Test data never chooses: ${chosenBy} ranks the settings, and ${view.metric} stands beside it.`,
    ...(staysTrue ? report.notes : []),
    !holdsAllSettings &&
      `This page holds ${heldSettings.length} of the ${report.measuredSettings} settings: first the best of each value and pair of values, then the best of the rest. Use \`trellis report --where\` to see the others.`,
  ].filter(Boolean);
}

function showRanking(parent, view) {
  const group = view.settings;
  const problems = byProblem(group);
  const isShort = group.length <= (problems.length > 1 ? 3 : 2) * FEW_RANKS;
  const rows =
    view.showsAllRanks || isShort ? group.slice(0, MOST_RANKS) : leadingSettings(view, problems);
  const columns = rankingColumns(view).filter(([, , , text]) =>
    rows.some((setting) => text(setting) !== "–"),
  );
  const share = isShort ? "" : `${rows.length} of ${count(group.length, "setting")}.`;
  const footer = note([share, ...rankingNotes(view)].join(" "));
  if (!isShort) {
    const onclick = () => change({ ranks: view.showsAllRanks ? [] : ["all"] });
    const label = view.showsAllRanks ? "Show fewer" : "Show more";
    footer.append(element("button", { className: "more", onclick }, label));
  }
  const rowClass = (setting, row) => (setting.problem === rows[row - 1]?.problem ? "" : "first");
  parent.append(panel(table(columns, rows, rowClass)), footer);
}
