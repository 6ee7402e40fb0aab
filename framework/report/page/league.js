// Many named variants, one to a line, best first.

function isLeague(axis) {
  return !axis.isOfProblem && !axis.isNumeric && axis.levels.length > MOST_COLOURS;
}

function plotLeague(canvas, spreads, metric, names, isLog) {
  const drawRows = (context, { x, y }) =>
    spreads.forEach((spread, row) => {
      const [left, right] = [pixelOf(x, spread.low, x.left), pixelOf(x, spread.high, x.right)];
      context.fillStyle = `${colourOf(spread.setting)}66`;
      const height = pixelOf(y, row);
      if (spread.y !== null) context.fillRect(left, height - 2, right - left, 4);
      // The name stands beside its bar, on the side with more room.
      const isLeft = left - x.left > x.right - right;
      const style = { font: `12px ${FONT}`, fillStyle: INK, textAlign: "left" };
      const width = Object.assign(context, style).measureText(names[row]).width;
      const start = isLeft
        ? Math.max(left - 9 - width, x.left)
        : Math.min(right + 9, x.right - width);
      drawText(context, style, names[row], start, height);
    });
  const dataset = {
    data: spreads.map((spread, y) => ({ ...spread, x: onScale(spread.y, isLog), y, spread })),
    pointBackgroundColor: spreads.map((spread) => colourOf(spread.setting)),
    pointBorderWidth: 0,
    pointRadius: 4.5,
  };
  scatter(canvas, [dataset], {
    underlay: drawRows,
    scales: {
      x: metricScale(spreads, metric, statisticName(metric), isLog),
      y: { ...nameScale("", names), reverse: true, display: false },
    },
    interaction: { axis: "y" },
    tooltip: settingTooltip(),
  });
}

function showLeagues(parent, axis, group) {
  const metric = view.metric;
  const measured = group.filter((setting) => spreadOf(setting, metric));
  for (const members of spreadOut(byProblem(measured), MOST_PANELS)) {
    const spreads = bestOfEach(members, axis.level).map((setting) => ({
      ...spreadOf(setting, metric),
      setting,
    }));
    const names = spreads.map(
      ({ setting, y }) =>
        axis.level(setting).name + (y === null || y === 0 ? ` (${formatNumber(y)})` : ""),
    );
    const caption = sentence([
      members.length > spreads.length && `the best setting by ${members[0].rankedBy} of each`,
      "shaded between the quartiles",
    ]);
    const draw = (canvas, tools) =>
      drawWithLogToggles(tools, { x: suitsLogMetric(metric, spreads) }, (isLog) =>
        plotLeague(canvas, spreads, metric, names, isLog.x),
      );
    addCard(parent, titled(`${metric} by ${axis.key}`, members[0]), caption, draw, spreads.length);
  }
}
