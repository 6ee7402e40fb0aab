// The figures that the experiment file asks for, in its sections [report.NAME].

/** The page's choices hold for a figure unless it makes its own. Its metrics choose no setting. */
function findingView(finding) {
  const { across, down, ...inherited } = pageChoices();
  const { metric, ...own } = finding.choices;
  return Object.assign(new View({ ...inherited, ...own }), { finding });
}

function addFinding(parent, view) {
  const { choices } = view.finding;
  const shown = choices.metric?.filter((name) => metrics.has(name)) ?? [view.metric];
  if (choices.tensor) {
    showTensors(parent, view);
  } else if (choices.down) {
    if (view.across && view.down) shown.forEach((metric) => showHeatMaps(parent, view, metric));
  } else if (choices.across) {
    if (view.across) addSensitivity(parent, view, view.across, view.settings, shown);
  } else {
    addCurvesOf(parent, view, shown);
  }
}

function showFindings(parent) {
  for (const finding of FINDINGS) {
    const before = parent.childElementCount;
    addFinding(parent, findingView(finding));
    if (parent.childElementCount === before) {
      const name = finding.choices.title?.[0] ?? finding.figure;
      parent.append(note(`These settings have nothing to show in the figure “${name}”.`));
    }
  }
}
