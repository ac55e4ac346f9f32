// Sorting and searching. All content is readable without JavaScript.
const MIN_ROWS_FOR_SEARCH = 15;

function sortByColumn(table, heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const getText = (body) => body.rows[0].cells[heading.cellIndex].textContent;
  const getNumber = (body) =>
    parseFloat(getText(body).replaceAll(",", "").replace("inf", "Infinity"));
  const compare = heading.classList.contains("numeric")
    ? (a, b) => isNaN(getNumber(a)) - isNaN(getNumber(b)) || sign * (getNumber(a) - getNumber(b))
    : (a, b) => sign * getText(a).localeCompare(getText(b), "en", { numeric: true });
  table.append(...[...table.tBodies].sort(compare));
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
}

function addSearchInput(table) {
  const input = document.createElement("input");
  const count = document.createElement("output");
  input.type = "search";
  input.placeholder = input.ariaLabel = "Search these rows";
  const entries = [...table.tBodies].map((body) => {
    const elements = [...body.rows[0].cells, ...body.querySelectorAll("p")];
    return [body, elements.map((element) => element.textContent).join("\n").toLowerCase()];
  });
  input.addEventListener("input", () => {
    for (const [body, text] of entries) body.hidden = !text.includes(input.value.toLowerCase());
    count.value = `${entries.filter(([body]) => !body.hidden).length} of ${entries.length}`;
  });
  table.parentElement.before(input, count);
}

for (const table of document.querySelectorAll(".list > table")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortByColumn(table, heading));
    heading.append(button);
  }
  if (table.tBodies.length >= MIN_ROWS_FOR_SEARCH) addSearchInput(table);
}
