// Learning curves, and the metric along each axis. Problems never share a best setting.

const MOST_PANELS = 4;

function sentence(parts) {
  const text = parts.filter(Boolean).join("; ");
  return text && `${text[0].toUpperCase()}${text.slice(1)}.`;
}

/** At most `most` items, evenly spread. */
function spreadOut(items, most) {
  if (items.length <= most || most === 1) return items.slice(0, most);
  return Array.from(
    { length: most },
    (_, place) => items[Math.round((place * (items.length - 1)) / (most - 1))],
  );
}

function curvePoints(setting, metric) {
  const costs = new Map(setting.curves.of[view.against]?.map(([epoch, , cost]) => [epoch, cost]));
  const xOf = (epoch) => (view.against === report.unit ? epoch : costs.get(epoch));
  return setting.curves.of[metric]
    .map(([epoch, low, y, high]) => ({ x: xOf(epoch), y, low, high, setting }))
    .filter((point) => Number.isFinite(point.x));
}

/** Where a curve last moves; a few runs that never end can stretch it far beyond. */
function settlingPoint(points) {
  const last = points.at(-1);
  const differs = (point, field) =>
    Math.abs(point[field] - last[field]) > 0.003 * Math.abs(last[field]);
  const moving = points.findLastIndex((point) =>
    ["y", "low", "high"].some((field) => differs(point, field)),
  );
  return points[moving + 1]?.x;
}

function addCurves(parent, lines, metric, title, what) {
  const whole = lines.map((line) => ({ ...line, points: curvePoints(line.setting, metric) }));
  const ends = whole.map(({ points }) => settlingPoint(points));
  const end = Math.max(1.5 * extent(ends)[1], 10);
  const series = whole.map((line) => ({
    ...line,
    points: line.points.filter(({ x }) => x <= end),
  }));
  const [fewest, runs] = extent(lines.map(({ setting }) => setting.curves.runs));
  const isSampled = lines.some(({ setting }) => setting.curves.runs < setting.runs);
  const band = `median and quartiles of ${fewest < runs ? "up to " : ""}${count(runs, "run")}`;
  const caption = sentence([what, runs > 1 && band + (isSampled ? ", a sample" : "")]);
  addCard(parent, title, caption, (canvas, tools) =>
    plotSpreads(canvas, tools, series, {
      metric,
      xTitle: view.against,
      yTitle: metric,
      isLogX: end > 300 && suitsLogScale(ends, 20),
    }),
  );
}

function showCurves(parent, group) {
  const metricOf = ({ curves, rankedBy }) => {
    const metric = [view.metric, rankedBy, ...metrics.keys()].find((name) => curves?.of[name]);
    return curves?.of[metric]?.at(-1)?.[0] > 1 ? metric : undefined;
  };
  const problems = byProblem(group.filter(metricOf));
  if (problems.length > 1 && tunedAxes.length === 0) {
    for (const alike of groupBy(problems.flat(), metricOf)) {
      const lines = spreadOut(alike, 5).map((setting, place) => ({
        setting,
        colour: colour(place),
        name: describe(setting, varying(axes, alike)),
      }));
      addCurves(parent, lines, metricOf(alike[0]), "Learning curves", "");
    }
    return;
  }
  for (const members of spreadOut(problems, problems.length > MOST_PANELS ? 3 : MOST_PANELS)) {
    const metric = metricOf(members[0]);
    const all = contenders(members.filter((setting) => metricOf(setting) === metric));
    const sound = all.filter(({ setting }) => 2 * setting.failures < setting.runs);
    const lines = sound.length > 0 ? sound : all;
    if (metric !== view.metric && metric !== members[0].rankedBy) {
      // A figure that does not rank, such as an energy, may have its own scale in each setting.
      for (const line of spreadOut(lines, 2)) {
        addCurves(parent, [line], metric, titled(metric, line.setting, axes), "");
      }
      continue;
    }
    const hasOneSteppers = group.some(
      (setting) =>
        setting.problem === members[0].problem &&
        setting.curves &&
        setting.failures === 0 &&
        !metricOf(setting),
    );
    const remarks = [
      members.length > all.length &&
        (view.colourAxis ? `the best setting of each ${view.colourAxis.key}` : "the best settings"),
      hasOneSteppers && "without those that end in one step",
      lines.length < all.length && "without those that mostly fail",
    ].filter(Boolean);
    addCurves(parent, lines, metric, titled("Learning curves", members[0]), remarks.join(", "));
  }
  if (group.some((setting) => !setting.curves)) {
    parent.append(note("Only the leading settings have their curves on this page."));
  }
}

/** A line for each colour and each problem that `axis` does not span. */
function sensitivitySeries(axis, group, metric, xOf) {
  const facets = spreadOut(byOtherProblemAxes(group, [axis]), MOST_PANELS);
  const facetAxes = varying(
    problemAxes.filter((other) => other !== axis),
    group,
  );
  const colourAxis = view.colourAxis !== axis && facets.length <= 2 && view.colourAxis;
  const hasOwnColours = axis === view.colourAxis && facets.length === 1;
  return facets
    .flatMap((facet, place) =>
      groupBy(facet, (setting) => colourAxis && colourAxis.level(setting)).map((members) => ({
        name: describe(members[0], colourAxis ? [colourAxis, ...facetAxes] : facetAxes),
        colour: colourAxis
          ? colourOf(members[0])
          : view.colourAxis
            ? problemColour(place, facets.length)
            : colour(place),
        isDashed: colourAxis && place > 0,
        order: colourAxis ? colourAxis.level(members[0]).place : place,
        points: bestOfEach(members, axis.isOfProblem ? xOf : axis.level)
          .map((setting) => ({
            x: xOf(setting),
            ...spreadOf(setting, metric),
            setting,
            colour: hasOwnColours ? colourOf(setting) : undefined,
          }))
          .sort((a, b) => a.x - b.x),
      })),
    )
    .sort((a, b) => a.order - b.order);
}

/** Whether there is nothing to see: one value throughout, or losses that all stopped at a target. */
function isFlat(points, metric) {
  const [least, most] = extent(points.map((point) => point.y));
  const stopsEarly = metrics.get(metric).isLoss && metrics.has("converged");
  return (
    points.every(({ y }) => y !== null) &&
    (stopsEarly
      ? most <= 1.02 * least
      : least === most && points.every(({ low, high }) => low === high))
  );
}

function addSensitivity(parent, axis, all, metric) {
  const group = all.filter((setting) => axis.text(setting) !== "" && spreadOf(setting, metric));
  const levels = occurring(axis.levels, axis, group);
  if (levels.length < 2 || (axis.isPooled && axis.isOfProblem && !axis.isNumeric)) return;
  const isLine = axis.isNumeric && levels.length > 2;
  const xOf = (setting) =>
    isLine ? Number(axis.text(setting)) : levels.indexOf(axis.level(setting));
  const series = sensitivitySeries(axis, group, metric, xOf);
  const points = series.flatMap((each) => each.points);
  if (isFlat(points, metric)) return;
  const drawn = new Set(points.map(({ setting }) => setting.problem));
  const caption = sentence([
    group.filter(({ problem }) => drawn.has(problem)).length > points.length &&
      `the best setting by ${group[0].rankedBy} ${axis.isPooled && !axis.isOfProblem ? "in each range" : "at each value"}`,
    points.some(({ low, high }) => low !== high) && "shaded between the quartiles",
    points.some(({ y }) => y === null) && "✕ marks failure",
  ]);
  // Values that grow by factors lie more evenly on a logarithmic scale.
  const values = levels.map((level) => Number(level.text));
  const [first, middle, last] = [values[0], values[(values.length - 1) >> 1], values.at(-1)];
  const title = titled(`${metric} by ${axis.key}`, group[0], drawn.size === 1 ? problemAxes : []);
  addCard(parent, title, caption, (canvas, tools) =>
    plotSpreads(canvas, tools, series, {
      metric,
      xTitle: axis.key,
      yTitle: statisticName(metric),
      ...(isLine ? { values } : { names: levels.map((level) => level.name) }),
      isLogX: isLine && suitsLogScale(values, 8) && middle - first < 0.3 * (last - first),
    }),
  );
}

/** With few axes, the main one also shows the figures that go with the metric. */
function showSensitivity(parent, group) {
  const changing = varying(axes, group);
  const [main] = [
    ...changing.filter(isLeague),
    ...changing
      .filter((axis) => axis.isOfProblem)
      .sort((a, b) => b.levels.length - a.levels.length),
    ...changing.filter((axis) => axis === view.colourAxis),
    ...changing,
  ];
  if (!main) return;
  if (isLeague(main)) {
    showLeagues(parent, main, group);
    for (const members of spreadOut(byProblem(group), MOST_PANELS)) {
      changing
        .filter((axis) => axis !== main && !axis.isOfProblem)
        .forEach((axis) => addSensitivity(parent, axis, members, view.metric));
    }
    return;
  }
  [
    view.metric,
    ...companions([view.metric]).filter((name) => changing.length <= 3 || name === "converged"),
  ].forEach((metric) => addSensitivity(parent, main, group, metric));
  const isInLegend = (axis) =>
    main.isOfProblem &&
    byOtherProblemAxes(group, [main]).length <= 2 &&
    (axis.isOfProblem || axis === view.colourAxis);
  changing
    .filter((axis) => axis !== main && !isInLegend(axis))
    .forEach((axis) => addSensitivity(parent, axis, group, view.metric));
}
