// What the reader has chosen. The address holds all of it, as changes to the opening view, so a
// copied link and the Back button bring back the same page.

const [OPENING, ...FINDINGS] = report.views;

/** Beyond this many levels, only the best get a colour. */
const MOST_COLOURS = 7;
const colourAxes = tunedAxes.filter(
  (axis) => !axis.isNumeric || axis.levels.length <= MOST_COLOURS,
);
const usualColourAxis =
  colourAxes.find((axis) => axis.isChoice) ??
  colourAxes.find((axis) => axis.levels.length > MOST_COLOURS) ??
  colourAxes.find((axis) => !axis.isNumeric) ??
  colourAxes[0];

/** What curves can be drawn against. Of the clocks, the one that has a curve is better. */
const clocks = [...metrics.values()].filter(({ role }) => role === "time");
const clock = clocks.find(({ hasCurve }) => hasCurve) ?? clocks[0];
const progressMetrics = [...metrics.values()]
  .filter((it) => it.isProgress && it.name !== report.unit && (it.role !== "time" || it === clock))
  .map(({ name }) => name);
if (metrics.has("steps_per_epoch")) progressMetrics.unshift("steps");

function address() {
  return new URLSearchParams(location.hash.slice(1));
}

/** Each key has a list of values. An empty list takes back what the opening view chose. */
function pageChoices() {
  const written = address();
  const changes = [...written.keys()].map((key) => [key, written.getAll(key).filter(Boolean)]);
  return { ...OPENING.choices, ...Object.fromEntries(changes) };
}

/** Writes choices into the address, as one step of the browser's history. */
function remember(choices) {
  const written = address();
  for (const [key, values] of Object.entries(choices)) {
    written.delete(key);
    if (values.join("\n") !== (OPENING.choices[key] ?? []).join("\n")) {
      (values.length > 0 ? values : [""]).forEach((value) => written.append(key, value));
    }
  }
  history.pushState(null, "", `#${written}`);
}

/** Each filtered axis with the levels that it keeps. */
function filtersOf(choices) {
  const kept = (axis) => new Set((choices[axis.key] ?? []).map(axis.levelNamed).filter(Boolean));
  return new Map(allAxes.map((axis) => [axis, kept(axis)]).filter(([, levels]) => levels.size > 0));
}

/** An address may be mistyped or of another report, so what it names is checked. */
class View {
  constructor(choices) {
    const one = (key) => choices[key]?.[0];
    const chosen = metrics.get(one("metric"));
    /** Whether each problem is ranked by its own ranking metric. */
    this.ranksAsUsual = !chosen || rankingMetrics.every((name) => name === chosen.name);
    this.metric = chosen?.name ?? rankingMetrics[0];
    this.statistic = one("statistic") === "mean" ? "mean" : "median";
    this.colourAxis =
      one("colour") === "rank" ? undefined : (axisNamed(one("colour")) ?? usualColourAxis);
    const against = metrics.get(one("against"))?.role === "time" ? clock.name : one("against");
    this.against = progressMetrics.includes(against) ? against : report.unit;
    this.across = axisNamed(one("across"));
    this.down = axisNamed(one("down"));
    this.showsAllRanks = one("ranks") === "all";
    this.filters = filtersOf(choices);
    this.order = (chosen?.orders ?? report.ownOrders)[Number(this.statistic === "mean")];
    this.unfiltered = inOrder(this.order);
    this.settings = this.unfiltered.filter((setting) =>
      [...this.filters].every(([axis, levels]) => levels.has(axis.level(setting))),
    );
    const levels = this.colourAxis?.levels ?? [];
    /** The levels that have a colour, which they keep in every figure. */
    this.colouredLevels =
      levels.length > MOST_COLOURS
        ? levelsByMerit(this.colourAxis, this.settings).slice(0, MOST_COLOURS)
        : levels;
    /** Only a figure of the experiment file has these. */
    this.finding = { lines: [], choices: {} };
  }

  /** The metric that orders the setting's problem. */
  chosenBy({ rankedBy }) {
    return this.ranksAsUsual ? rankedBy : metrics.get(this.metric).chosenBy[rankedBy];
  }

  spreadOf(setting, metric) {
    return spreadOf(setting, metric, this.statistic);
  }

  colourOf(setting) {
    const place = this.colouredLevels.indexOf(this.colourAxis?.level(setting));
    return place < 0 ? MUTED : colour(place);
  }

  /** One setting for each level of the colours' axis or, if there is none, the few best. */
  contenders(group) {
    const axis = this.colourAxis;
    const best = axis ? bestOfEach(group, axis.level) : group.slice(0, 5);
    return best.map((setting, place) => ({
      setting,
      colour: axis ? this.colourOf(setting) : colour(place),
      name:
        describe(setting, axis ? [axis] : varying(tunedAxes, best)) || (best.length > 1 ? "–" : ""),
    }));
  }

  /** As `model.hidden = 8 or 16`, for each filter. */
  filterTexts() {
    const names = (axis, kept) => axis.levels.filter((it) => kept.has(it)).map(({ name }) => name);
    return [...this.filters].map(
      ([axis, kept]) => `${axis.key} = ${names(axis, kept).join(" or ")}`,
    );
  }
}
