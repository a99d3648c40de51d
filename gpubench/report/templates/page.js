"use strict";

const ROWS_A_PAGE = 25;
const dataOf = (section) => JSON.parse(section.querySelector("script").textContent);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function showFigure(section) {
  const charts = dataOf(section);
  const view = section.querySelector("select");
  const filename = section.querySelector("h2").textContent.toLowerCase().replaceAll(" ", "-");
  const config = {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["toImage", "resetScale2d"]],
    toImageButtonOptions: { filename, scale: 2 },
  };
  const draw = () => {
    const { data, layout } = structuredClone(charts[view.selectedIndex]);
    const chart = section.querySelector(".chart");
    chart.style.height = `${layout.height}px`;
    Plotly.newPlot(chart, data, layout, config);
  };
  view.addEventListener("change", draw);
  draw();
}

function cellText(column, value, percentages) {
  if (typeof value !== "number") return value ?? "";
  if (percentages.includes(column)) return `${Number((100 * value).toPrecision(6))}%`;
  if (column === "duality_gap") return value.toExponential(1);
  if (Math.abs(value) >= 1e12) return value.toExponential(2);
  if (Math.abs(value) >= 1000) return Math.round(value).toLocaleString("en");
  return Number.isInteger(value) ? value.toLocaleString("en") : value.toPrecision(3);
}

// Numbers come first and by value, also where an axis mixes them with words, as gamma does.
function compare(a, b) {
  const [x, y] = [a, b].map((value) => Number(String(value).replaceAll(",", "")));
  if (Number.isNaN(x) && Number.isNaN(y)) return a < b ? -1 : Number(a > b);
  return Number.isNaN(x) - Number.isNaN(y) || x - y;
}

function showTable(section) {
  const { columns, filters, percentages, rows } = dataOf(section);
  const search = section.querySelector("input");
  const [previous, next] = section.querySelectorAll("footer button");
  const choices = new Map();
  let matching = rows;

  function turnTo(first) {
    const shown = matching.slice(first, first + ROWS_A_PAGE);
    section.querySelector("tbody").replaceChildren(...shown.map(tableRow));
    const range = shown.length ? `${first + 1} to ${first + shown.length}` : "0";
    section.querySelector("output").value = `${range} of ${matching.length.toLocaleString("en")}`;
    previous.disabled = first === 0;
    next.disabled = first + ROWS_A_PAGE >= matching.length;
    previous.onclick = () => turnTo(first - ROWS_A_PAGE);
    next.onclick = () => turnTo(first + ROWS_A_PAGE);
  }

  function tableRow(row) {
    const line = element("tr");
    row.forEach((value, index) => {
      const text = cellText(columns[index], value, percentages);
      const cell = element("td", { textContent: text });
      cell.classList.toggle("number", typeof value === "number");
      cell.classList.toggle("trouble", columns[index] === "status" && value !== "ok");
      line.append(cell);
    });
    return line;
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    matching = rows.filter((row) => {
      const text = row.filter((value) => typeof value === "string").join(" ").toLowerCase();
      const chosen = ([index, choice]) => !choice.selectedIndex || row[index] === choice.value;
      return [...choices].every(chosen) && words.every((word) => text.includes(word));
    });
    turnTo(0);
  }

  function sortBy(index, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const empty = (row) => (row[index] ?? "") === "";
    rows.sort((a, b) => empty(a) - empty(b) || sign * compare(a[index], b[index]));
    filter();
  }

  const headings = section.querySelector("thead").insertRow();
  columns.forEach((column, index) => {
    const heading = headings.appendChild(element("th"));
    heading.classList.toggle("number", rows.some((row) => typeof row[index] === "number"));
    heading.append(element("button", { textContent: column, onclick: () => sortBy(index, heading) }));
    if (!filters.includes(column)) return;
    const values = [...new Set(rows.map((row) => row[index]))].filter(Boolean).sort(compare);
    const choice = heading.appendChild(element("select", { ariaLabel: column, onchange: filter }));
    choice.append(...["any", ...values].map((value) => new Option(value, value)));
    choices.set(index, choice);
  });
  search.addEventListener("input", filter);
  turnTo(0);
}

document.querySelectorAll("#cells").forEach(showTable);
// One figure at a time, so that the findings can be read meanwhile.
document.querySelectorAll(".figure").forEach((section) => setTimeout(showFigure, 0, section));
