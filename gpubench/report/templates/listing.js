// The long table. Its filters, order and page are kept in the address, as in
// #cells?kernel=rbf&sort=C, and both the controls and the rows are drawn from there. So they agree
// after Back or a reload, and a finding's link is just such an address.

const ROWS_A_PAGE = 25;
const ADDRESS = "#cells?";
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const isNumeric = (column) => "values" in column;
const asNumber = (text) => (text === "inf" ? Infinity : Number(text.replaceAll(",", "") || NaN));

// Numbers come first and by value, also where an axis mixes them with words, as gamma does.
function compareTexts(a, b) {
  const [x, y] = [a, b].map(asNumber);
  if (Number.isNaN(x) && Number.isNaN(y)) return a < b ? -1 : Number(a > b);
  return Number.isNaN(x) - Number.isNaN(y) || x - y;
}

function numberAt(column, row) {
  const value = Number(column.values[row] ?? NaN);
  return column.kind === "percent" ? Number((100 * value).toPrecision(12)) : value;
}

function textAt(column, row) {
  if (!isNumeric(column)) return column.texts[column.codes[row]];
  const value = numberAt(column, row);
  const size = Math.abs(value);
  if (Number.isNaN(value)) return "";
  if (column.kind === "percent") return `${value.toFixed(2)}%`;
  if (size >= 1e12 || (size > 0 && size < 1e-3)) return value.toExponential(1);
  if (size >= 1000 || Number.isInteger(value)) return Math.round(value).toLocaleString("en");
  return value.toPrecision(3);
}

const choicesIn = (column, text) => (column.kind === "flags" ? text.split(", ") : [text]);
const choicesOf = (column) =>
  [...new Set(column.texts.flatMap((text) => choicesIn(column, text)))].filter(Boolean);

// Each of the next functions gives a test of a row's number.

function textFilter(column, accepts) {
  const accepted = column.texts.map(accepts);
  return (row) => accepted[column.codes[row]];
}

// ">0.9", "<=2" and "1..5" are ranges. A bare number is matched to the digits that it has.
function numberFilter(column, wanted) {
  const typed = wanted.replaceAll(/[\s,%]/g, "");
  const [, relation, text] = typed.match(/^([<>]=?|=?)(.*)$/);
  const [bound, upper] = text.split("..").map(asNumber);
  const [, decimals = "", exponent = 0] = text.match(/(?:\.(\d*))?(?:e(.+))?$/i);
  const tests = {
    ">": (value) => value > bound,
    ">=": (value) => value >= bound,
    "<": (value) => value < bound,
    "<=": (value) => value <= bound,
  };
  const near = (value) => Math.abs(value - bound) <= 10 ** (exponent - decimals.length) / 2;
  const between = (value) => bound <= value && value <= upper;
  const test = tests[relation] ?? (upper === undefined ? near : between);
  return (row) => test(numberAt(column, row));
}

function columnFilter(column, wanted) {
  if (isNumeric(column)) return numberFilter(column, wanted);
  if (column.kind === "note") {
    return textFilter(column, (text) => text.toLowerCase().includes(wanted.toLowerCase()));
  }
  return textFilter(column, (text) => choicesIn(column, text).includes(wanted));
}

// A comma parts words, unless it stands in a number. The findings write "×50" for "scale 50".
function wordsOf(text) {
  const plain = text.toLowerCase().replaceAll("_", " ").replaceAll("×", " scale ");
  return plain.replace("undistorted", "distortion none").split(/\s|,(?!\d{3})/).filter(Boolean);
}

// The choices of a column that these words name: "rbf", "gamma 1" or "1000 rows".
function choicesNamed(column, words) {
  const name = wordsOf(column.name).join(" ");
  const said = words.join(" ");
  const values = [said];
  if (said.startsWith(`${name} `)) values.push(said.slice(name.length + 1));
  if (said.endsWith(` ${name}`)) values.push(said.slice(0, -name.length - 1));
  return choicesOf(column).filter((choice) =>
    values.some((v) => wordsOf(choice).join(" ") === v || asNumber(choice) === asNumber(v)),
  );
}

// A setting as the findings word it, such as "rbf, gamma 1". The longest run of words that names a
// value counts first, so "C 10" is not a 10 in any column, and then the first column, so "none" is
// the normalization. Words that name no value may be part of any text.
function wordFilters(columns, words) {
  if (!words.length) return [];
  const texts = columns.filter((column) => !isNumeric(column));
  const anyOf = (tests) => (row) => tests.some((test) => test(row));
  const menus = texts.filter((column) => column.kind !== "note");
  for (let length = words.length; length > 0; length--) {
    for (const column of menus) {
      const tests = choicesNamed(column, words.slice(0, length)).map((c) => columnFilter(column, c));
      if (tests.length) return [anyOf(tests), ...wordFilters(columns, words.slice(length))];
    }
  }
  const [first, second, ...rest] = words;
  const isAxis = menus.some((column) => column.name.toLowerCase() === first);
  if (isAxis && !Number.isNaN(asNumber(second ?? ""))) return [() => false];
  const holds = (text) => text.toLowerCase().includes(first);
  const anywhere = anyOf(texts.map((column) => textFilter(column, holds)));
  return [anywhere, ...wordFilters(columns, second ? [second, ...rest] : [])];
}

function sorted(rows, column, sign) {
  const order = isNumeric(column) ? [] : column.texts.filter(Boolean).sort(compareTexts);
  const places = new Map(order.map((text, place) => [text, place]));
  const key = (row) =>
    isNumeric(column) ? numberAt(column, row) : (places.get(textAt(column, row)) ?? NaN);
  const keyed = rows.map((row) => [key(row), row]);
  keyed.sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0);
  return keyed.map(([, row]) => row);
}

function showListing(section) {
  const { columns, findings } = JSON.parse(section.querySelector("script").textContent);
  const allRows = [...(columns[0].codes ?? columns[0].values).keys()];
  // An axis with one value is said once, above the table.
  const isFixed = (column) =>
    column.kind === "choice" && column !== columns[0] && choicesOf(column).length === 1;
  const shown = columns.filter((column) => !isFixed(column));
  const controls = new Map([["words", section.querySelector("input")]]);
  const headings = new Map();
  const button = (name) => section.querySelector(`button[name=${name}]`);
  let state = new URLSearchParams();

  function change(changes) {
    state.delete("first");
    for (const [name, value] of Object.entries(changes)) {
      if (value) state.set(name, value);
      else state.delete(name);
    }
    draw();
    history.replaceState(null, "", ADDRESS + state);
  }

  function matchingRows(finding) {
    const tests = wordFilters(columns, wordsOf(state.get("words") ?? ""));
    for (const column of shown.filter(({ name }) => state.get(name)?.trim())) {
      tests.push(columnFilter(column, state.get(column.name)));
    }
    const rows = (finding?.rows ?? allRows).filter((row) => tests.every((test) => test(row)));
    const by = shown.find(({ name }) => name === state.get("sort"));
    return by ? sorted(rows, by, state.has("descending") ? -1 : 1) : rows;
  }

  function draw() {
    const finding = findings[state.get("finding")];
    const rows = matchingRows(finding);
    const first = Number(state.get("first")) || 0;
    const onPage = rows.slice(first, first + ROWS_A_PAGE);
    section.querySelector("tbody").replaceChildren(...onPage.map(tableRow));
    const range = onPage.length ? `${first + 1} to ${first + onPage.length}` : "0";
    section.querySelector("output").value = `${range} of ${rows.length.toLocaleString("en")}`;
    button("previous").disabled = first === 0;
    button("next").disabled = first + ROWS_A_PAGE >= rows.length;
    button("previous").onclick = () => change({ first: first - ROWS_A_PAGE });
    button("next").onclick = () => change({ first: first + ROWS_A_PAGE });
    button("clear").disabled = !["finding", ...controls.keys()].some((name) => state.has(name));
    const chosen = section.querySelector(".chosen");
    chosen.hidden = !finding;
    chosen.textContent = [finding?.subject, finding?.verdict].filter(Boolean).join(": ");
    for (const [name, control] of controls) {
      control.value = state.get(name) ?? "";
      control.classList.toggle("set", state.has(name));
    }
    const direction = state.has("descending") ? "descending" : "ascending";
    for (const [name, heading] of headings) {
      heading.ariaSort = name === state.get("sort") ? direction : null;
    }
  }

  function tableRow(row) {
    const line = element("tr");
    for (const column of shown) {
      const text = textAt(column, row);
      const cell = line.appendChild(element("td", { textContent: text, className: column.kind }));
      cell.classList.toggle("trouble", column.kind === "flags" || column.alarming.includes(text));
    }
    return line;
  }

  function controlOf(column) {
    if (isNumeric(column)) return element("input", { placeholder: "> or <", size: 1 });
    if (column.kind === "note") return element("input", { placeholder: "contains" });
    const menu = element("select");
    const choices = choicesOf(column).sort(compareTexts);
    menu.append(new Option("any", ""), ...choices.map((choice) => new Option(choice, choice)));
    return menu;
  }

  function addHeading(line, column) {
    const { name, kind } = column;
    const sort = () =>
      change({ sort: name, descending: state.get("sort") === name && !state.has("descending") });
    const control = Object.assign(controlOf(column), { ariaLabel: name, autocomplete: "off" });
    const heading = line.appendChild(element("th", { className: kind }));
    heading.append(element("button", { textContent: name, onclick: sort }), control);
    controls.set(name, control);
    headings.set(name, heading);
  }

  function follow() {
    const isOurs = location.hash.startsWith(ADDRESS);
    if (isOurs) state = new URLSearchParams(location.hash.slice(ADDRESS.length));
    draw();
    if (isOurs) section.scrollIntoView();
  }

  const line = section.querySelector("thead").insertRow();
  for (const column of shown) addHeading(line, column);
  section.style.setProperty("--columns", shown.filter(({ kind }) => kind !== "note").length);
  const fixed = columns.filter(isFixed).map((column) => `${column.name} ${choicesOf(column)}`);
  section.querySelector(".caption").textContent =
    (fixed.length ? `The same wherever they apply: ${fixed.join(", ")}. ` : "") +
    "Click a heading to sort. Filter numbers as in >90, <=0.5 or 1..5.";
  for (const [name, control] of controls) {
    control.addEventListener("input", () => change({ [name]: control.value }));
  }
  button("clear").onclick = () =>
    change(Object.fromEntries(["finding", ...controls.keys()].map((name) => [name, ""])));
  addEventListener("hashchange", follow);
  // A link to the address that the page has already changes nothing, and so would not scroll.
  for (const link of document.querySelectorAll(`a[href^="${ADDRESS}"]`)) {
    link.addEventListener("click", () => link.hash === location.hash && follow());
  }
  follow();
}

document.querySelectorAll("#cells").forEach(showListing);
