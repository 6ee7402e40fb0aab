// The table of settings, best first.

const FEW_RANKS = 6;
const MOST_RANKS = 2000;

function rangeText([low, high], metric) {
  const worst = metrics.get(metric).isHigherBetter ? "−∞" : "∞";
  const text = (value) => (value === null ? worst : formatNumber(value, 3));
  return low === null && high === null ? "–" : `${text(low)} … ${text(high)}`;
}

/** Each column is a heading in two lines, a class, and the text for a setting. */
function rankingColumns(group) {
  const rankedBy = [...new Set(group.map((setting) => setting.rankedBy))];
  const ranked = (setting) => setting.spreads[metrics.get(setting.rankedBy).index];
  const hasReplicates = group.some((setting) => setting.runs > 1);
  return [
    tunedAxes.length > 0 && ["", "rank", "number faint", (setting) => setting.rank],
    ...axes.map((axis) => [
      axis.key.slice(0, -axis.shortKey.length),
      axis.shortKey,
      "",
      (setting) => shortValue(axis.text(setting)),
    ]),
    rankedBy.length > 1 && ["", "ranked by", "", (setting) => setting.rankedBy],
    [
      hasReplicates ? "median" : "",
      rankedBy.length > 1 ? "value" : rankedBy[0],
      "number main",
      (setting) => formatNumber(ranked(setting)[1]),
    ],
    hasReplicates && [
      "of the median",
      "95% interval",
      "number faint",
      (setting) => rangeText(setting.interval, setting.rankedBy),
    ],
    hasReplicates && [
      "",
      "best run",
      "number faint",
      (setting) => formatNumber(ranked(setting)[4]),
    ],
    ...companions(rankedBy).map((metric) => [
      hasReplicates ? statisticName(metric).split(" ")[0] : "",
      metric,
      "number",
      (setting) => {
        const spread = spreadOf(setting, metric);
        return spread ? formatMetric(spread.y, metric) : "–";
      },
    ]),
    ["", "failures", "number faint", (setting) => `${setting.failures} / ${setting.runs}`],
  ].filter(Boolean);
}

/** The best of each problem and, of a single one, also the best of each colour. */
function leadingSettings(problems) {
  if (problems.length > 1) {
    const each = Math.max(1, Math.floor((2 * FEW_RANKS) / problems.length));
    return problems.flatMap((members) => members.slice(0, each)).slice(0, 2 * FEW_RANKS);
  }
  const [members] = problems;
  const coloured = bestOfEach(members, colourOf).filter((setting) => colourOf(setting) !== MUTED);
  return members.filter((setting, place) => place < FEW_RANKS || coloured.includes(setting));
}

function showRanking(parent, group) {
  const problems = byProblem(group);
  const isShort = group.length <= (problems.length > 1 ? 3 : 2) * FEW_RANKS;
  const rows = view.showsAllRanks || isShort ? group.slice(0, MOST_RANKS) : leadingSettings(problems);
  const columns = rankingColumns(group).filter(([, , , text]) =>
    rows.some((setting) => text(setting) !== "–"),
  );
  const head = element(
    "tr",
    {},
    ...columns.map(([above, name, className]) =>
      element("th", { className }, element("small", {}, above), name),
    ),
  );
  const body = rows.map((setting, row) =>
    element(
      "tr",
      { className: setting.problem === rows[row - 1]?.problem ? "" : "first" },
      ...columns.map(([, , className, text]) => element("td", { className }, text(setting))),
    ),
  );
  const share = isShort ? "" : `${rows.length} of ${count(group.length, "setting")}.`;
  const footer = note([share, ...report.notes].join(" "));
  if (!isShort) {
    const onclick = () => change({ showsAllRanks: !view.showsAllRanks });
    const label = view.showsAllRanks ? "Show fewer" : "Show more";
    footer.append(element("button", { className: "more", onclick }, label));
  }
  const table = element("table", {}, element("thead", {}, head), element("tbody", {}, ...body));
  parent.append(panel(table), footer);
}
