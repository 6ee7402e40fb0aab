// Learning curves. Problems never share a best setting.

const MOST_PANELS = 4;

/** A curve that ends after one step is no curve. */
function hasCurve(setting, metric) {
  return setting.curves?.of[metric]?.at(-1)?.[0] > 1;
}

/** From a tick to what has been spent by then. What has no curve is taken to grow evenly. */
function progressOf(setting, against) {
  if (against === report.unit) return (tick) => tick;
  if (against === "steps") {
    return (tick) => tick * (statisticsOf(setting, "steps_per_epoch")?.median ?? 1);
  }
  const end = [report.unit, against].map((name) => statisticsOf(setting, name)?.median);
  const spent = setting.curves.of[against]?.filter(([, value]) => value !== null);
  return (tick) => interpolate(spent ?? [[0, 0], end], tick);
}

function curvePoints(view, setting, metric) {
  const xOf = progressOf(setting, view.against);
  const points = setting.curves.of[metric]
    .map(([tick, ...numbers]) => {
      const { low, high, [view.statistic]: y } = statisticsFrom(numbers);
      return { x: xOf(tick), y, low, high, setting };
    })
    .filter((point) => Number.isFinite(point.x));
  const last = points.findLastIndex((point) => point.y !== null);
  if (
    points.length > 0 &&
    setting.failures > 0 &&
    (last + 1 < points.length || hasFailed(setting))
  ) {
    (points[last + 1] ?? points[last]).isAtFailure = true;
  }
  return points;
}

/** Where a curve last moves; a few runs that never end can stretch it far beyond. */
function settlingPoint(points) {
  const last = points.at(-1);
  const [least, most] = extent(points.map(({ y }) => y));
  const differs = (point, field) =>
    Math.abs(point[field] - last[field]) > 0.003 * Math.min(Math.abs(last[field]), most - least);
  const moving = points.findLastIndex(
    (point) => point.isAtFailure || ["y", "low", "high"].some((field) => differs(point, field)),
  );
  return (points[moving + 1] ?? last)?.x;
}

function bandRemark(view, lines) {
  const [fewest, runs] = extent(lines.map(({ setting }) => setting.curves.runs));
  const isSampled = lines.some(({ setting }) => setting.curves.runs < setting.runs);
  const of = `${fewest < runs ? "up to " : ""}${count(runs, "run")}`;
  return runs > 1 && `${view.statistic} and quartiles of ${of}${isSampled ? ", a sample" : ""}`;
}

/** Accuracies compare across datasets, so their panels share a scale, which must hold these points. */
function pointsOfPanels(view, panels, shown) {
  const alike = shown.filter((metric) => CHANCE.has(metrics.get(metric).quantity));
  return panels
    .flatMap(({ lines }) => lines)
    .flatMap(({ setting }) =>
      alike.flatMap((metric) =>
        setting.curves.of[metric] ? curvePoints(view, setting, metric) : [],
      ),
    );
}

/** `lines` are each a setting, a name and a colour. `panels` are those of the whole figure. */
function addCurves(parent, view, lines, shown, { title, part, remarks = [], panels = [] }) {
  const whole = seriesOfMetrics(shown, (metric) =>
    lines
      .filter(({ setting }) => setting.curves.of[metric])
      .map(({ setting, name, colour }) => ({
        name: name && setting.failures > 0 ? `${name} (${failureText(setting)})` : name,
        colour,
        points: curvePoints(view, setting, metric),
      })),
  );
  const ends = whole.map(({ points }) => settlingPoint(points));
  const [, settled] = extent(ends);
  const isCounted = view.against !== clock?.name;
  const [, longest] = extent(whole.map(({ points }) => points.at(-1)?.x));
  // A flat tail is cut off only where it would squeeze the rest.
  const end = 3 * settled < longest ? Math.max(1.5 * settled, isCounted ? 10 : 0) : longest;
  const series = whole.map((each) => ({
    ...each,
    points: each.points.filter(({ x }) => x <= end),
  }));
  const isEven = !isCounted && !clock.hasCurve;
  const caption = sentence([
    ...remarks,
    bandRemark(view, lines),
    isEven && `each run's ${view.against} are spread evenly over its ${report.unit}`,
    failureRemark(series.flatMap(({ points }) => points)),
  ]);
  const soundEnds = ends.filter((_, place) => !whole[place].points.some((it) => it.isAtFailure));
  addCard(parent, view, { title, part, caption }, (canvas, card) =>
    plotSpreads(canvas, card, view, series, {
      metric: shown[0],
      xTitle: view.against,
      yTitle: commonName(shown),
      otherPoints: pointsOfPanels(view, panels, shown),
      isLogX: end > 300 && suitsLogScale(soundEnds, 20),
    }),
  );
}

/** The plots into which `group` falls, each with its lines, its part of a title and a remark. */
function curvePanels(view, group, hasOneMetric = true) {
  if (tunedAxes.length === 0 && !view.colourAxis && hasOneMetric) {
    const named = varying(axes, group);
    const line = (setting, place) => ({
      setting,
      colour: colour(place),
      name: describe(setting, named),
    });
    return group.length > 0 ? [{ lines: spreadOut(group, 5).map(line) }] : [];
  }
  const panels = byOtherProblemAxes(group, [view.colourAxis]);
  return spreadOut(panels, panels.length > MOST_PANELS ? 3 : MOST_PANELS).map((members) => {
    const lines = view.contenders(members);
    const which = view.colourAxis ? `setting of each ${view.colourAxis.key}` : "settings";
    return {
      lines,
      part: describe(members[0], otherProblemAxes([view.colourAxis])),
      remark: members.length > lines.length && `the best ${which} by ${view.chosenBy(members[0])}`,
    };
  });
}

/** Best settings without a curve on this page must not be passed off by lesser ones. */
function withCurves(view, group, shown) {
  const has = (setting) => shown.some((metric) => hasCurve(setting, metric));
  return curvePanels(
    view,
    group.filter((it) => !it.curves || has(it)),
    shown.length === 1,
  )
    .map((panel) => ({ ...panel, lines: panel.lines.filter(({ setting }) => setting.curves) }))
    .filter(({ lines }) => lines.length > 0);
}

function missingCurveText(metric) {
  if (settings.some((setting) => isUndefined(setting, metric))) {
    return `${metric} is undefined for these settings`;
  }
  return metrics.get(metric).hasCurve
    ? `These settings have no curve of ${metric}`
    : `${metric} has no curve, as it is known only at the end of a run`;
}

function showCurves(parent, view) {
  const drawable = (setting) =>
    [view.metric, setting.rankedBy, ...metrics.keys()].find((name) => hasCurve(setting, name));
  const endsAtOnce = (setting) => setting.curves && setting.failures === 0 && !drawable(setting);
  const problems = byProblem(view.settings).filter((members) => members.some(drawable));
  const metricOf = (members) =>
    drawable(members.find((it) => hasCurve(it, view.metric)) ?? members.find(drawable));
  for (const alike of groupBy(problems, metricOf)) {
    const [metric, group] = [metricOf(alike[0]), alike.flat()];
    const isAskedFor = metric === (view.ranksAsUsual ? group[0].rankedBy : view.metric);
    const missing =
      !isAskedFor && missingCurveText(view.ranksAsUsual ? group[0].rankedBy : view.metric);
    if (missing) parent.append(notice(`${missing}. The curves show ${metric}.`));
    const panels = withCurves(view, group, [metric]);
    for (const { lines, part, remark } of panels) {
      if (isAskedFor || metric === group[0].rankedBy || metrics.get(metric).onTraining) {
        const remarks = [remark, group.some(endsAtOnce) && "without those that end in one step"];
        addCurves(parent, view, lines, [metric], {
          title: "Learning curves",
          part,
          remarks,
          panels,
        });
        continue;
      }
      // A figure that does not rank, such as an energy, may have its own scale in each setting.
      for (const line of spreadOut(lines, 2)) {
        addCurves(parent, view, [line], [metric], {
          title: metric,
          part: describe(line.setting, axes),
        });
      }
    }
  }
  if (problems.length === 0 && !view.ranksAsUsual && view.settings.some(({ curves }) => curves)) {
    parent.append(notice(`${missingCurveText(view.metric)}.`));
  }
  if (view.settings.some((setting) => !setting.curves)) {
    parent.append(
      note(
        "Only the leading settings have their curves here; `trellis report --where` draws others.",
      ),
    );
  }
}

/** Curves of `shown`. If they are many, each plot has one setting, and a colour a metric. */
function addCurvesOf(parent, view, shown) {
  const { isComponent, siblings } = metrics.get(shown[0]);
  const title = (shown.length > 2 && commonName(shown)) || shown.join(" and ");
  const some =
    isComponent && shown.length < siblings && `${shown.length} of its ${siblings} numbers`;
  const panels = withCurves(view, view.settings, shown);
  for (const { lines, part, remark } of panels) {
    if (shown.length <= 2 && !isComponent) {
      addCurves(parent, view, lines, shown, { title, part, remarks: [remark], panels });
      continue;
    }
    for (const line of lines.slice(0, panels.length > 1 ? 1 : MOST_PANELS)) {
      addCurves(parent, view, [line], shown, {
        title,
        part: describe(line.setting, axes),
        remarks: [some],
      });
    }
  }
}

/** What `train.record` asked for. */
function showMonitors(parent, view) {
  const monitors = [...metrics.values()].filter(
    ({ name, role, split }) => role === "monitor" && !split && name !== view.metric,
  );
  for (const numbers of groupBy(monitors, ({ quantity }) => quantity)) {
    addCurvesOf(
      parent,
      view,
      numbers.map(({ name }) => name),
    );
  }
}
