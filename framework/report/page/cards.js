// A card holds one figure, with its title, its caption and its tools.

/** A saved figure has this many pixels to one of the page, so that it is sharp in print. */
const SHARPNESS = 3;
const SAVED_WIDTH = 640;

/** Breaks at spaces, in the context's font. */
function wrapped(context, text, width) {
  return text.split(" ").reduce((lines, word) => {
    const longer = `${lines.at(-1)} ${word}`;
    const fits = lines.length > 0 && context.measureText(longer).width <= width;
    return fits ? lines.with(-1, longer) : [...lines, word];
  }, []);
}

/** The picture below `texts`, which are each a text, a font size, a weight and a colour. */
function captionedSheet(picture, texts) {
  const sheet = element("canvas");
  const context = sheet.getContext("2d");
  const [margin, width] = [12 * SHARPNESS, Math.max(picture.width, SAVED_WIDTH * SHARPNESS)];
  let top = margin;
  const lines = texts.flatMap(([text, size, weight, fillStyle]) => {
    const font = (context.font = `${weight} ${size * SHARPNESS}px ${FONT}`);
    return (text ? wrapped(context, text, width) : []).map((line) => {
      top += 1.45 * size * SHARPNESS;
      return [{ font, fillStyle, textAlign: "left", textBaseline: "bottom" }, line, margin, top];
    });
  });
  Object.assign(sheet, { width: width + 2 * margin, height: top + picture.height + 2 * margin });
  context.fillStyle = "white";
  context.fillRect(0, 0, sheet.width, sheet.height);
  context.drawImage(picture, (sheet.width - picture.width) / 2, top + margin);
  lines.forEach((line) => drawText(context, ...line, width));
  return sheet;
}

/** Draws the figure again out of sight, so that no pointer and no narrow screen leaves a trace. */
function saveFigure({ title, caption, source, plot, draw }) {
  const canvas = element("canvas");
  const copy = Object.assign(plot.cloneNode(), { ariaHidden: true });
  Object.assign(copy.style, { position: "fixed", left: "-200%", width: `${SAVED_WIDTH}px` });
  copy.append(canvas);
  document.body.append(copy);
  draw(canvas, element("span"));
  const chart = Chart.getChart(canvas);
  if (chart) {
    chart.options.devicePixelRatio = SHARPNESS;
    chart.resize();
  }
  const sheet = captionedSheet(canvas, [
    [title, 14, "bold", INK],
    [caption, 11, "normal", FAINT],
    [source, 11, "normal", FAINT],
  ]);
  chart?.destroy();
  copy.remove();
  const download = `${report.name} ${title}.png`.replace(/[^\p{L}\p{N}.]+/gu, "-");
  element("a", { href: sheet.toDataURL(), download }).click();
}

/** The name under which the address holds a figure's scales. */
function cardName(parent, title) {
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  const twins = [...parent.children].filter(({ dataset }) => dataset.name === name).length;
  return [name, `${parent.parentNode.id}.${name}${twins > 0 ? `-${twins + 1}` : ""}`];
}

/**
 * Adds a figure to `parent`. Once all are in place, `draw` gets its canvas, and its card's `id` and
 * `tools`. The experiment file's title replaces `title`, but not the `part` that follows it.
 */
function addCard(parent, view, { title: usual, part, caption: own, rows = 0, shape = "" }, draw) {
  const { title: [given] = [usual], note: [remark] = [] } = view.finding.choices;
  const title = [given, part].filter(Boolean).join(": ");
  const caption = [remark, own].filter(Boolean).join(" ");
  const limits = [...report.conditions, ...view.filterTexts()];
  const only = limits.length > 0 ? `Only ${limits.join("; ")}.` : "";
  const [name, id] = cardName(parent, title);

  const canvas = element("canvas", { role: "img", ariaLabel: `${title}. ${caption}` });
  const style = `min-height: ${17 * rows + 60}px`;
  const plot = element("div", { className: `plot ${shape}`, style }, canvas);
  const drawOn = (target, tools) => draw(target, { id, tools });
  const source = `From ${report.name}. ${only}`;
  const save = chip("PNG", () => saveFigure({ title, caption, source, plot, draw: drawOn }));
  save.title = "Save this figure";
  const tools = element("span", { className: "tools" }, save);
  // The page's heading names its filters, but not those of one figure.
  const hasOwnFilters = Object.keys(view.finding.choices).some(axisNamed);
  const text = element("span", { className: "note" }, caption, hasOwnFilters ? ` ${only}` : "");
  const heading = element("figcaption", {}, tools, element("b", {}, title), text);
  const figure = element("figure", { draw: () => drawOn(canvas, tools) }, heading, plot);
  figure.dataset.name = name;
  parent.append(figure);
}

/** Draws now, and again whenever the reader switches one of the scales in `usual`. */
function drawWithLogToggles(view, card, usual, draw) {
  const key = `log.${card.id}`;
  const chosen = pageChoices()[key] ?? view.finding.choices.log;
  const scales = Object.keys(usual);
  const isLog = Object.fromEntries(scales.map((it) => [it, chosen?.includes(it) ?? usual[it]]));
  for (const scale of scales) {
    const button = chip(`log ${scale}`, () => {
      button.ariaPressed = isLog[scale] = !isLog[scale];
      const logScales = scales.filter((it) => isLog[it]);
      remember({ [key]: logScales.length > 0 ? logScales : ["none"] });
      draw(isLog);
    });
    button.ariaPressed = isLog[scale];
    card.tools.prepend(button);
  }
  draw(isLog);
}

/** Hides the series that the address names, and returns what a click on the legend does. */
function hidingByLegend(card, datasets) {
  const key = `hide.${card.id}`;
  datasets.forEach((dataset) => (dataset.hidden = pageChoices()[key]?.includes(dataset.label)));
  return (event, { datasetIndex }, { chart }) => {
    datasets[datasetIndex].hidden = !datasets[datasetIndex].hidden;
    remember({ [key]: datasets.filter(({ hidden }) => hidden).map(({ label }) => label) });
    chart.update();
  };
}
