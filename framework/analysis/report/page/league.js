// Many named variants, one to a line, best first.

function isLeague(axis) {
  return !axis.isOfProblem && !axis.isNumeric && axis.levels.length > MOST_COLOURS;
}

function plotLeague(canvas, spreads, metric, names, isLog) {
  const drawRows = (context, { scales: { x, y } }) =>
    spreads.forEach((spread, row) => {
      const [left, right] = [
        [spread.low, x.left],
        [spread.high, x.right],
      ].map(([value, edge]) =>
        value === null || (isLog && value <= 0) ? edge : x.getPixelForValue(value),
      );
      context.fillStyle = `${colourOf(spread.setting)}66`;
      const height = y.getPixelForValue(row);
      if (spread.y !== null) context.fillRect(left, height - 2, right - left, 4);
      // The name stands beside its bar, on the side with more room.
      const isLeft = left - x.left > x.right - right;
      const width = Object.assign(context, { font: `12px ${FONT}` }).measureText(names[row]).width;
      const start = isLeft
        ? Math.max(left - 9 - width, x.left)
        : Math.min(right + 9, x.right - width);
      Object.assign(context, { fillStyle: INK, textAlign: "left", textBaseline: "middle" });
      context.fillText(names[row], start, height);
    });
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: "scatter",
    data: {
      datasets: [
        {
          data: spreads.map((spread, row) => ({
            x: onScale(spread.y, isLog),
            y: row,
            spread,
            setting: spread.setting,
          })),
          pointBackgroundColor: spreads.map((spread) => colourOf(spread.setting)),
          pointBorderWidth: 0,
          pointRadius: 4.5,
        },
      ],
    },
    plugins: [underlay(drawRows)],
    options: {
      scales: {
        x: metricScale(spreads, metric, statisticName(metric), isLog),
        y: { ...nameScale("", names), reverse: true, display: false },
      },
      interaction: { mode: "nearest", axis: "y", intersect: false },
      plugins: { legend: { display: false }, tooltip: settingTooltip((raw) => raw.spread) },
    },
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
    const problem = describe(members[0], problemAxes);
    const caption = sentence([
      members.length > spreads.length && `the best setting by ${members[0].rankedBy} of each`,
      "shaded between the quartiles",
    ]);
    addCard(
      parent,
      `${metric} by ${axis.key}${problem && `: ${problem}`}`,
      caption,
      (canvas, tools) => {
        const isLog = suitsLogMetric(metric, spreads);
        tools.prepend(
          toggle("log x", isLog, (isOn) => plotLeague(canvas, spreads, metric, names, isOn)),
        );
        plotLeague(canvas, spreads, metric, names, isLog);
      },
      spreads.length,
    );
  }
}
