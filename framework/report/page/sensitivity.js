// The metric along each axis.

/** The best of `rivals`, which share a place along the axis. */
function sensitivityPoint(view, rivals, metric, x) {
  const [setting] = rivals;
  const spread = view.spreadOf(setting, metric);
  const isAtFailure = spread.y === null;
  return {
    x,
    ...spread,
    setting,
    isAtFailure,
    hasFailedRuns: !isAtFailure && setting.failures > 0,
    hasFailedRival: !isAtFailure && rivals.slice(1).some(hasFailed),
  };
}

/** A line for each colour and each problem that `axis` does not span. */
function sensitivitySeries(view, { axis, group, xOf, placeOf }, metric) {
  const measured = group.filter((setting) => view.spreadOf(setting, metric));
  const apart = [axis, view.colourAxis];
  const facets = spreadOut(byOtherProblemAxes(measured, apart), MOST_PANELS);
  const facetAxes = varying(otherProblemAxes(apart), measured);
  const isColoured =
    view.colourAxis !== axis && (facets.length <= 2 || view.colourAxis?.isOfProblem);
  const colourAxis = isColoured && view.colourAxis;
  const hasOwnColours = axis === view.colourAxis && facets.length === 1;
  return facets
    .flatMap((facet, place) =>
      groupBy(facet, (setting) => colourAxis && colourAxis.level(setting)).map((members) => ({
        name: describe(members[0], colourAxis ? [colourAxis, ...facetAxes] : facetAxes),
        colour: colourAxis
          ? view.colourOf(members[0])
          : view.colourAxis
            ? problemColour(place, facets.length)
            : colour(place),
        style: colourAxis ? place : 0,
        order: colourAxis ? colourAxis.level(members[0]).place : place,
        points: groupBy(members, placeOf)
          .map((rivals) => ({
            ...sensitivityPoint(view, rivals, metric, xOf(rivals[0])),
            colour: hasOwnColours ? view.colourOf(rivals[0]) : undefined,
          }))
          .sort((a, b) => a.x - b.x),
      })),
    )
    .sort((a, b) => a.order - b.order);
}

/** Whether there is nothing to see: one value throughout, or losses that all stopped at a target. */
function isFlat(points, metric) {
  const [least, most] = extent(points.map((point) => point.y));
  const stopsEarly = metrics.get(metric).role === "loss" && metrics.has("converged");
  return (
    points.every(({ isAtFailure }) => !isAtFailure) &&
    (stopsEarly
      ? most <= 1.02 * least
      : least === most && points.every(({ low, high }) => low === high))
  );
}

/** Values that grow by factors lie more evenly on a logarithmic scale. */
function growsByFactors(values) {
  const [first, middle, last] = [values[0], values[(values.length - 1) >> 1], values.at(-1)];
  return suitsLogScale(values, 8) && middle - first < 0.3 * (last - first);
}

function addSensitivity(parent, view, axis, all, shown) {
  const isMeasured = (setting) => shown.some((metric) => view.spreadOf(setting, metric));
  const group = all.filter((setting) => axis.text(setting) !== "" && isMeasured(setting));
  const levels = occurring(axis.levels, axis, group);
  const isAskedFor = view.finding.figure !== undefined;
  if (levels.length < (isAskedFor ? 1 : 2)) return;
  if (axis.isPooled && axis.isOfProblem && !axis.isNumeric) return;
  const isLine = axis.isNumeric && (levels.length > 2 || axis.isPooled);
  const xOf = (setting) =>
    isLine ? Number(axis.text(setting)) : levels.indexOf(axis.level(setting));
  const hasEachValue = axis.isOfProblem || (isAskedFor && holdsAllSettings);
  const plot = { axis, group, xOf, placeOf: hasEachValue ? xOf : axis.level };
  const series = seriesOfMetrics(shown, (metric) => sensitivitySeries(view, plot, metric));
  const points = series.flatMap((each) => each.points);
  if (!isAskedFor && isFlat(points, shown[0])) return;
  const drawn = new Set(points.map(({ setting }) => setting.problem));
  const where = axis.isPooled && !hasEachValue ? "in each range" : "at each value";
  const caption = sentence([
    group.filter(({ problem }) => drawn.has(problem)).length * shown.length > points.length &&
      `the best setting by ${view.chosenBy(group[0])} ${where}`,
    points.some(({ low, high }) => low !== high) && "shaded between the quartiles",
    failureRemark(points),
  ]);
  const values = [...new Set(points.map(({ x }) => x))].sort((a, b) => a - b);
  const title = `${shown.join(" and ")} by ${axis.key}`;
  const part = describe(group[0], drawn.size === 1 ? problemAxes : []);
  addCard(parent, view, { title, part, caption }, (canvas, card) =>
    plotSpreads(canvas, card, view, series, {
      metric: shown[0],
      xTitle: axis.key,
      yTitle: statisticName(shown[0], view.statistic).replace(shown[0], () => commonName(shown)),
      ...(isLine ? { values } : { names: levels.map((level) => level.name) }),
      isLogX: isLine && growsByFactors(values),
    }),
  );
}

/** Where most settings stop at one target loss, what tells them apart is how soon. */
function plottedMetric(view) {
  const [rivals] = byProblem(settings);
  const median = (setting) => statisticsOf(setting, setting.rankedBy).median ?? Infinity;
  const isRace =
    view.ranksAsUsual &&
    report.statuses.converged > report.runs / 2 &&
    isTrainingLoss(view.metric) &&
    rivals.length > 2 &&
    median(rivals[0]) > 0 &&
    median(rivals[rivals.length >> 1]) < 1.02 * median(rivals[0]);
  return isRace ? report.unit : view.metric;
}

/** With few axes, the main one also shows the figures that go with the metric. */
function showSensitivity(parent, view) {
  const [group, metric] = [view.settings, plottedMetric(view)];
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
    showLeagues(parent, view, main, metric);
    for (const members of spreadOut(byProblem(group), MOST_PANELS)) {
      changing
        .filter((axis) => axis !== main && !axis.isOfProblem)
        .forEach((axis) => addSensitivity(parent, view, axis, members, [metric]));
    }
    return;
  }
  [
    metric,
    ...companions([metric]).filter((name) => changing.length <= 3 || name === "converged"),
  ].forEach((name) => addSensitivity(parent, view, main, group, [name]));
  const isInLegend = (axis) =>
    main.isOfProblem &&
    byOtherProblemAxes(group, [main]).length <= 2 &&
    (axis.isOfProblem || axis === view.colourAxis);
  changing
    .filter((axis) => axis !== main && !isInLegend(axis))
    .forEach((axis) => addSensitivity(parent, view, axis, group, [metric]));
}
