// Learning curves, and the metric along each axis. Problems never share a best setting.

const MOST_PANELS = 6;
const MOST_LINES = 12;

function bestOfText() {
  return view.colourAxis ? `the best setting of each ${view.colourAxis.key}` : "the best settings";
}

function sentence(parts) {
  const text = parts.filter(Boolean).join("; ");
  return text && `${text[0].toUpperCase()}${text.slice(1)}.`;
}

/** At most `most` items, evenly spread. */
function spreadOut(items, most) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, place) =>
    items[Math.round((place * (items.length - 1)) / (most - 1))]);
}

function curvePoints(setting, metric) {
  const costs = new Map((setting.curves.of.evaluations ?? []).map(([epoch, , cost]) => [epoch, cost]));
  return setting.curves.of[metric]
    .map(([epoch, low, y, high]) =>
      ({ x: view.againstEvaluations ? costs.get(epoch) : epoch, y, low, high, setting }))
    .filter((point) => Number.isFinite(point.x));
}

function addCurves(parent, lines, metric, title, what) {
  const series = lines.map((line) => ({ ...line, points: curvePoints(line.setting, metric) }));
  const [fewest, runs] = extent(lines.map(({ setting }) => setting.curves.runs));
  const isSampled = lines.some(({ setting }) => setting.curves.runs < setting.runs);
  const band = `median and quartiles of ${fewest < runs ? "up to " : ""}${count(runs, "run")}`;
  const caption = sentence([what, runs > 1 && band + (isSampled ? ", a sample" : "")]);
  const ends = series.map(({ points }) => points.at(-1)?.x);
  addCard(parent, title, caption, (canvas, tools) => plotSpreads(canvas, tools, series, {
    xTitle: view.againstEvaluations ? "evaluations" : "epoch",
    yTitle: metric,
    isLogX: suitsLogScale(ends, 20),
  }));
}

function showCurves(parent, group) {
  const metricOf = ({ curves, rankedBy }) =>
    [view.metric, rankedBy].find((metric) => curves?.of[metric]?.length > 2);
  const problems = byProblem(group.filter(metricOf));
  if (problems.length > 1 && problems.every((members) => members.length === 1)) {
    for (const alike of groupBy(problems.flat(), metricOf)) {
      const lines = spreadOut(alike, 7).map((setting, place) =>
        ({ setting, colour: colour(place), name: describe(setting, varying(axes, alike)) }));
      addCurves(parent, lines, metricOf(alike[0]), "Learning curves", "");
    }
    return;
  }
  for (const members of spreadOut(problems, problems.length > MOST_PANELS ? 3 : MOST_PANELS)) {
    const metric = metricOf(members[0]);
    const lines = contenders(members.filter((setting) => metricOf(setting) === metric));
    const problem = describe(members[0], problemAxes);
    addCurves(parent, lines, metric, problem ? `Learning curves: ${problem}` : "Learning curves",
      members.length > lines.length && bestOfText());
  }
  if (group.some((setting) => !setting.curves)) {
    parent.append(note("Only the leading settings have their curves on this page."));
  }
}

/** A line for each colour and each problem that `axis` does not span. */
function sensitivitySeries(axis, group, metric, xOf) {
  const colourAxis = view.colourAxis === axis ? undefined : view.colourAxis;
  const facets = byOtherProblemAxes(group, [axis]);
  const facetAxes = varying(problemAxes.filter((other) => other !== axis), group);
  const isColoured = colourAxis && facets.length <= 2;
  const ownColour = (setting) =>
    axis === view.colourAxis && facets.length === 1 ? colour(axis.level(setting).place) : undefined;
  return spreadOut(facets, MOST_LINES).flatMap((facet, place) =>
    groupBy(facet, (setting) => isColoured && colourAxis.level(setting)).map((members) => ({
      name: describe(members[0], isColoured ? [colourAxis, ...facetAxes] : facetAxes),
      colour: colour(isColoured ? colourAxis.level(members[0]).place : place),
      isDashed: isColoured && place > 0,
      order: isColoured ? colourAxis.level(members[0]).place : place,
      points: bestOfEach(members, xOf)
        .map((setting) => ({ x: xOf(setting), ...spreadOf(setting, metric), setting, colour: ownColour(setting) }))
        .sort((a, b) => a.x - b.x),
    }))).sort((a, b) => a.order - b.order);
}

function addSensitivity(parent, axis, all, metric) {
  const group = all.filter((setting) => axis.text(setting) !== "" && spreadOf(setting, metric));
  const levels = axis.levels.filter((level) => group.some((setting) => axis.level(setting) === level));
  if (levels.length < 2 || (axis.isPooled && axis.isOfProblem && !axis.isNumeric)) return;
  const isLine = axis.isNumeric && levels.length > 2;
  const xOf = (setting) => isLine
    ? Number(axis.isOfProblem ? axis.text(setting) : axis.level(setting).text)
    : levels.indexOf(axis.level(setting));
  const series = sensitivitySeries(axis, group, metric, xOf);
  const isTuned = series.reduce((sum, each) => sum + each.points.length, 0) < group.length;
  const hasSpread = series.some(({ points }) => points.some(({ low, high }) => low !== high));
  const caption = sentence([isTuned && `the best setting by ${group[0].rankedBy} at each value`,
    hasSpread && "quartiles of its runs"]);
  // Values that grow by factors lie more evenly on a logarithmic scale.
  const [first, middle, last] = [0, (levels.length - 1) >> 1, levels.length - 1]
    .map((place) => Number(levels[place].text));
  const title = `${metric} by ${axis.key}`;
  addCard(parent, title, caption, (canvas, tools) => plotSpreads(canvas, tools, series, {
    xTitle: axis.key,
    yTitle: statisticName(metric),
    names: isLine ? undefined : levels.map((level) => level.name),
    isLogX: isLine && suitsLogScale([first, last], 8) && middle - first < 0.3 * (last - first),
    showsPoints: true,
  }));
}

function showSensitivity(parent, group) {
  // The main axis also shows the figures that go with the metric.
  const main = problemAxes.find((axis) => axis.isNumeric && axis.levels.length > 2) ?? view.colourAxis ?? axes[0];
  for (const metric of main ? [view.metric, ...companions([view.metric])] : []) {
    addSensitivity(parent, main, group, metric);
  }
  axes.filter((axis) => axis !== main).forEach((axis) => addSensitivity(parent, axis, group, view.metric));
}
