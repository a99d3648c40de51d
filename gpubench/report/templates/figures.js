// Draws the figures. They come laid out for a wide page. On a narrow one their panels are put below
// each other, by the sizes that each has as its `arrangement`.

// In pixels.
const WIDE = 820;
const SAVED_WIDTH = 1000;
const LEAST_PANEL = 230;
const LEAST_MAP_COLUMN = 62;
const LETTER = 6.8;
const TITLE_LINE = 16;
const COLOUR_BAR = 64;

const suffix = (panel) => (panel ? panel + 1 : "");
const longestLine = (texts) =>
  Math.max(...texts.flatMap((text) => String(text).split("<br>")).map((line) => line.length));

const mostLines = (texts) => Math.max(...texts.map((text) => text.split("<br>").length));
const titleWidth = (layout) => LETTER * layout.title.text.length + 160; // with the margins

function wrapped(text, width, separator = " ") {
  const lines = [];
  for (const word of text.split(separator)) {
    const fits = lines.length && (lines.at(-1).length + 1 + word.length) * LETTER <= width;
    lines.push(fits ? lines.pop() + separator + word : word);
  }
  return lines;
}

// A heat map with more columns than have room becomes several, each in a panel.
function splitMap({ data, layout, arrangement }, width) {
  const [map] = data;
  if (data.length > 1 || !map.texttemplate) return;
  map.y = map.y.map((label) => wrapped(String(label), width / 3, ", ").join(",<br>"));
  const rowHeight = TITLE_LINE * mostLines(map.y) + 10;
  arrangement.panelHeight = Math.max(arrangement.panelHeight, rowHeight * map.y.length);
  const column = Math.max(LEAST_MAP_COLUMN, LETTER * longestLine(map.x) + 6);
  const room = Math.max(1, Math.floor((width - LETTER * longestLine(map.y) - 24) / column));
  const panels = Math.ceil(map.x.length / room);
  const each = Math.ceil(map.x.length / panels);
  for (let panel = 0; panel * each < map.x.length; panel++) {
    const cut = (row) => row.slice(panel * each, (panel + 1) * each);
    const part = { ...map, x: cut(map.x), xaxis: `x${suffix(panel)}`, yaxis: `y${suffix(panel)}` };
    for (const name of ["z", "text", "hovertext"]) part[name] = map[name]?.map(cut);
    data[panel] = part;
    layout[`xaxis${suffix(panel)}`] = { ...layout.xaxis, range: [-0.5, each - 0.5], tickangle: 0 };
    layout[`yaxis${suffix(panel)}`] = { ...layout.yaxis };
  }
  // Only the first has a title, and none has a title below its labels.
  Object.assign(arrangement, { panels: data.length, gap: TITLE_LINE + 24 });
}

function stackPanels({ data, layout, arrangement }, width, extra) {
  for (const trace of data) trace.name &&= wrapped(trace.name, width - 120).join("<br>");
  const { panels, panelHeight, titleHeight, titles } = arrangement;
  const gap = arrangement.gap + extra.ticks;
  const across = Math.min(layout.grid.columns, Math.max(1, Math.floor(width / LEAST_PANEL)));
  const rows = Math.ceil(panels / across);
  const each = arrangement.square ? Math.min(panelHeight, width / across) : panelHeight;
  const height = rows * (each + gap) - gap;
  const spacing = { xgap: 0.07 * across + 0.04, ygap: gap / (each + gap) };
  Object.assign(layout.grid, { rows, columns: across }, spacing);
  for (let panel = 0; panel < panels; panel++) {
    const shown = { x: across === 1 || panel + across >= panels, y: panel % across === 0 };
    for (const side of ["x", "y"]) {
      const axis = layout[`${side}axis${suffix(panel)}`];
      axis.title = { ...axis.title, text: shown[side] ? titles[side] : "" };
    }
  }
  const lines = wrapped(layout.title.text, width - 40);
  Object.assign(layout.title, { text: lines.join("<br>"), pad: { t: 14 } });
  const top = 26 + TITLE_LINE * lines.length + extra.legend + titleHeight;
  const aboveTitles = 1 + (8 + titleHeight) / height;
  Object.assign(layout.legend, { y: aboveTitles, maxheight: 1000 });
  const bottom = layout.margin.b + extra.ticks - (titles.x ? 0 : TITLE_LINE);
  Object.assign(layout.margin, { l: 44, r: 20, t: top, b: bottom });
  const bar = layout.coloraxis?.colorbar;
  if (bar) {
    const below = { y: 0, yref: "container", yanchor: "bottom" };
    Object.assign(bar, below, { orientation: "h", len: 1, lenmode: "fraction" });
    if (bar.title) bar.title = { ...bar.title, side: "top" };
  }
  layout.height = top + height + layout.margin.b + (bar ? COLOUR_BAR : 0);
}

async function plot(chart, spec, config) {
  const width = chart.clientWidth;
  const draw = (extra) => {
    const figure = structuredClone(spec);
    figure.layout.title.xref = "container"; // in line with the caption
    if (extra) {
      splitMap(figure, width);
      stackPanels(figure, width, extra);
    }
    // A swipe must scroll the page, and Plotly would take it for a zoom.
    if (width < WIDE || matchMedia("(any-pointer: coarse)").matches) figure.layout.dragmode = false;
    chart.style.height = `${figure.layout.height}px`;
    return Plotly.newPlot(chart, figure.data, { ...figure.layout, width }, config);
  };
  const heightOf = (parts) =>
    Math.max(0, ...[...chart.querySelectorAll(parts)].map((p) => p.getBoundingClientRect().height));

  chart.ariaBusy = true;
  const isTight = width < WIDE || titleWidth(spec.layout) > width;
  const expected = { legend: spec.arrangement.legendHeight, ticks: 0 };
  await draw(isTight && expected);
  // The lines of a legend, and the height of labels that Plotly slants, are known once it has drawn.
  const legend = heightOf(".legend .bg");
  const ticks = Math.max(0, heightOf(".xtick text") - TITLE_LINE);
  if (ticks > TITLE_LINE / 2 || legend > expected.legend) await draw({ legend, ticks });
  chart.ariaBusy = false;
}

// A saved figure has no heading above it, and the width of a wide page whatever the screen.
function save(heading, spec) {
  const { data, layout } = structuredClone(spec);
  const { title, height } = layout;
  title.text = `<b>${heading.innerHTML}</b>: ${title.text}`;
  const filename = heading.textContent.toLowerCase().replaceAll(" ", "-");
  const width = Math.max(SAVED_WIDTH, titleWidth(layout));
  const options = { filename, format: "png", width, height, scale: 2 };
  return Plotly.downloadImage({ data, layout }, options);
}

function showFigure(section) {
  const specs = JSON.parse(section.querySelector("script").textContent);
  const [view, chart] = ["select", ".chart"].map((part) => section.querySelector(part));
  const camera = {
    name: "Save as PNG",
    icon: Plotly.Icons.camera,
    click: () => save(section.querySelector("h2"), specs[view.selectedIndex]),
  };
  const config = { displaylogo: false, modeBarButtons: [[camera, "resetScale2d"]] };
  let width;
  const draw = () => {
    width = chart.clientWidth;
    plot(chart, specs[view.selectedIndex], config);
  };
  view.addEventListener("change", draw);
  const drawIfResized = () => chart.clientWidth !== width && draw();
  new ResizeObserver(() => setTimeout(drawIfResized)).observe(chart);
  draw(); // at once, so that a page that is printed or captured when it has loaded is whole
}

document.querySelectorAll(".figure").forEach(showFigure);
