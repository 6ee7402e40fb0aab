// Many named variants, one to a line, best first.

function isLeague(axis) {
  return !axis.isOfProblem && !axis.isNumeric && axis.levels.length > MOST_COLOURS;
}

function plotLeague(canvas, view, spreads, metric, names, isLog) {
  const drawRows = (context, { x, y }) => {
    const worst = metrics.get(metric).isHigherBetter ? x.left + 7 : x.right - 7;
    spreads.forEach((spread, row) => {
      const ink = view.colourOf(spread.setting);
      const height = pixelOf(y, row);
      let [left, right] = [worst, worst];
      if (spread.y === null) {
        drawCross(context, worst, height, FAILURE);
      } else {
        [left, right] = [pixelOf(x, spread.low, x.left), pixelOf(x, spread.high, x.right)];
        Object.assign(context, { fillStyle: `${ink}66` }).fillRect(
          left,
          height - 2,
          right - left,
          4,
        );
      }
      // The name stands beside its bar, on the side with more room.
      const isLeft = left - x.left > x.right - right;
      const style = { font: `12px ${FONT}`, fillStyle: INK, textAlign: "left" };
      const width = Object.assign(context, style).measureText(names[row]).width;
      const start = isLeft
        ? Math.min(left, x.right) - 9 - width
        : Math.min(right + 9, x.right - width);
      drawText(context, style, names[row], Math.max(start, x.left), height);
    });
  };
  const dataset = {
    data: spreads.map((spread, y) => ({ ...spread, x: onScale(spread.y, isLog), y, spread })),
    pointBackgroundColor: spreads.map((spread) => view.colourOf(spread.setting)),
    pointBorderWidth: 0,
    pointRadius: 4.5,
  };
  scatter(canvas, [dataset], {
    underlay: drawRows,
    scales: {
      x: metricScale(view, spreads, metric, statisticName(metric, view.statistic), isLog),
      y: { ...nameScale("", names), reverse: true, display: false },
    },
    interaction: { axis: "y" },
    tooltip: settingTooltip(),
  });
}

function showLeagues(parent, view, axis, metric) {
  const measured = view.settings.filter((setting) => view.spreadOf(setting, metric));
  for (const members of spreadOut(byProblem(measured), MOST_PANELS)) {
    const spreads = bestOfEach(members, axis.level).map((setting) => ({
      ...view.spreadOf(setting, metric),
      setting,
    }));
    const names = spreads.map(({ setting, y }) => {
      const remark = failureText(setting) || (y === null || y === 0 ? formatNumber(y) : "");
      return axis.level(setting).name + (remark && ` (${remark})`);
    });
    const caption = sentence([
      members.length > spreads.length && `the best setting by ${view.chosenBy(members[0])} of each`,
      "shaded between the quartiles",
    ]);
    const [title, part] = [`${metric} by ${axis.key}`, describe(members[0], problemAxes)];
    addCard(parent, view, { title, part, caption, rows: spreads.length }, (canvas, card) =>
      drawWithLogToggles(view, card, { x: suitsLogMetric(metric, spreads) }, (isLog) =>
        plotLeague(canvas, view, spreads, metric, names, isLog.x),
      ),
    );
  }
}
