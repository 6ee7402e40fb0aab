// The menus and the filters. They hold no state: each shows what the address says.

/** Functions that make a control show a view. */
const controlUpdates = [];

/** `options` are pairs of a name and a value of the choice `key`. */
function menu(label, key, options, valueIn) {
  const select = element("select", {}, ...options.map(([name]) => element("option", {}, name)));
  select.onchange = () => change({ [key]: [options[select.selectedIndex][1]].filter(Boolean) });
  controlUpdates.push((view) => {
    select.selectedIndex = options.findIndex(([, value]) => value === valueIn(view));
  });
  return element("label", { hidden: options.length < 2 }, element("span", {}, label), select);
}

function menus() {
  const plain = (names) => [...new Set(names)].map((name) => [name, name]);
  const opening = new View(OPENING.choices);
  const keys = (...among) => plain(among.filter(Boolean).map((axis) => axis.key));
  const whole = [...metrics.keys()].filter(
    (name) => !metrics.get(name).isComponent || name === opening.metric,
  );
  const hasOwn = rankingMetrics.length > 1;
  const metricOptions = [...(hasOwn ? [["each problem's own", ""]] : []), ...plain(whole)];
  const colourOptions = keys(
    ...colourAxes,
    opening.colourAxis,
    ...problemAxes.filter((it) => it.levels.length <= MOST_COLOURS),
  );
  const heatOptions = keys(...heatAxes, opening.across, opening.down);
  return [
    menu("Metric", "metric", metricOptions, (view) =>
      hasOwn && view.ranksAsUsual ? "" : view.metric,
    ),
    menu("Statistic", "statistic", plain(["median", "mean"]), (view) => view.statistic),
    menu(
      "Colour by",
      "colour",
      [...colourOptions, ...plain(["rank"])],
      (view) => view.colourAxis?.key ?? "rank",
    ),
    menu(
      "Curves against",
      "against",
      plain([report.unit, ...progressMetrics]),
      (view) => view.against,
    ),
    ...(heatOptions.length > 2
      ? [
          menu("Heat map across", "across", heatOptions, (view) => heatAxesOf(view)[0].key),
          menu("Heat map down", "down", heatOptions, (view) => heatAxesOf(view)[1].key),
        ]
      : []),
  ];
}

function filterChip(axis, level) {
  const button = chip(level.name, () => {
    const kept = filtersOf(pageChoices()).get(axis) ?? new Set();
    const levels = axis.levels.filter((it) => kept.has(it) !== (it === level));
    change({ [axis.key]: levels.map(({ texts }) => texts[0] || "–") });
  });
  controlUpdates.push((view) => (button.ariaPressed = view.filters.get(axis)?.has(level) ?? false));
  return button;
}

function clearFiltersButton() {
  const onclick = () => change(Object.fromEntries(allAxes.map(({ key }) => [key, []])));
  return element("button", { className: "more", onclick }, "Clear all filters");
}

function showControls() {
  const fieldset = (axis) =>
    element(
      "fieldset",
      {},
      element("legend", {}, axis.key),
      ...axis.levels.map((level) => filterChip(axis, level)),
    );
  part("choices").append(...menus());
  part("filters").append(...axes.map(fieldset));
  const filtered = element("span");
  part("filtered").append(filtered, clearFiltersButton());
  controlUpdates.push((view) => {
    filtered.textContent = `Filtered to ${view.filterTexts().join("; ")}.`;
    part("filtered").hidden = view.filters.size === 0;
  });
  // On a narrow screen they would fill the first page.
  const narrow = matchMedia(NARROW);
  narrow.onchange = () => (part("controls").open = !narrow.matches);
  narrow.onchange();
}
