// The layers of the leading settings' networks.

const LAYER_COLUMNS = [
  ["", "", "number faint", ([position]) => position],
  ["", "layer", "layer", ([, depth, call]) => "\u2003".repeat(depth) + call],
  ["", "output shape", "", ([, , , shape]) => (shape.length > 0 ? `[${shape.join(", ")}]` : "")],
  ["", "weights", "number", ([, , , , weights]) => weights.toLocaleString("en-US")],
];

function showNetworks(parent, view) {
  const described = view.settings.filter(({ picture }) => picture?.layers.length > 0);
  const different = bestOfEach(described, ({ picture }) => JSON.stringify(picture.layers));
  const shown = different.slice(0, MOST_PANELS);
  for (const setting of shown) {
    const weights = metrics.has("weight_count") && statisticsOf(setting, "weight_count")?.best;
    const title = describe(setting, varying(axes, shown)) || "The network";
    const heading = [element("b", {}, title), note(weights ? count(weights, "weight") : "")];
    parent.append(panel(...heading, table(LAYER_COLUMNS, setting.picture.layers)));
  }
  if (different.length > shown.length) {
    parent.append(
      note("These are the networks of the best settings; the filters bring up others."),
    );
  }
}
