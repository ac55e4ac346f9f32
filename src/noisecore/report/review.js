// Marks are stored by row key, so they survive a reload and a rewrite of the page.
const STORAGE_PREFIX = "noisecore-review:";
const DIGIT_KEYS = [..."123456789"];
const LONG_VALUE_LENGTH = 40;
const LIST_NAME_LENGTH = 26;

const getElement = (selector) => document.querySelector(selector);
const data = JSON.parse(getElement("#data").textContent);
const labelInput = getElement("#all-classes input");
const marks = new Map();
let currentIndex = 0;
let hasUnsavedMarks = false;

// Strings in `children` become text nodes, so no value is ever parsed as markup.
function createElement(tag, children, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.map((child) => child ?? ""));
  return element;
}

function createField(name, value) {
  const className = value?.length > LONG_VALUE_LENGTH ? "long" : "";
  const children = [createElement("dt", [name]), createElement("dd", [value])];
  return createElement("div", children, { className });
}

// Returns false if the browser blocks storage or its quota is exceeded.
function accessStorage(operation) {
  try {
    operation(localStorage);
    return true;
  } catch {
    getElement("#storage-warning").hidden = false;
    return false;
  }
}

function loadMarks() {
  accessStorage((storage) => {
    for (const { key } of data.rows) {
      const label = storage.getItem(STORAGE_PREFIX + key);
      if (data.classes.includes(label)) marks.set(key, label);
      else marks.delete(key);
    }
  });
}

function markRow(label) {
  const { key } = data.rows[currentIndex];
  if (label === null) marks.delete(key);
  else marks.set(key, label);
  const isStored = accessStorage((storage) =>
    label === null
      ? storage.removeItem(STORAGE_PREFIX + key)
      : storage.setItem(STORAGE_PREFIX + key, label),
  );
  hasUnsavedMarks ||= !isStored;
  renderListItem(currentIndex);
  showRow(currentIndex + (label === null ? 0 : 1));
}

function getRowName(row) {
  return row.identifiers.filter(Boolean).join(", ") || row.source;
}

function renderListItem(index) {
  const row = data.rows[index];
  const mark = marks.get(row.key);
  const name = getRowName(row);
  // The end of a path or a location is the part that differs between rows.
  const shortName = name.length > LIST_NAME_LENGTH ? `…${name.slice(-LIST_NAME_LENGTH)}` : name;
  listButtons[index].replaceChildren(createElement("span", [shortName]), createElement("b", [mark]));
  listButtons[index].className = mark !== undefined && mark !== row.label ? "corrected" : "";
}

function showRow(index) {
  listButtons[currentIndex].ariaCurrent = null;
  currentIndex = Math.max(0, Math.min(index, data.rows.length - 1));
  listButtons[currentIndex].ariaCurrent = "true";
  const list = getElement("nav");
  list.scrollTop = listButtons[currentIndex].offsetTop - list.clientHeight / 2;

  const row = data.rows[currentIndex];
  const mark = marks.get(row.key);
  getElement("#identifiers").textContent = getRowName(row);
  getElement("#source").textContent = `${currentIndex + 1} of ${data.rows.length}: ${row.source}`;
  getElement("#labels").replaceChildren(
    createField("Label", row.label),
    createField("Suggested label", row.suggestedLabel),
    createField("Error probability", row.errorProbability),
    createField("Verified label", mark ?? "–"),
  );
  classButtons.forEach((button, code) => (button.ariaPressed = data.classes[code] === mark));
  getElement("#rule").textContent = row.rule;
  getElement("#caption").textContent = `${row.caption}:`;
  const [header, ...body] = row.table.map((cells, rowIndex) =>
    createElement("tr", cells.map((cell) => createElement(rowIndex ? "td" : "th", [cell]))),
  );
  getElement("#neighbors thead").replaceChildren(header);
  getElement("#neighbors tbody").replaceChildren(...body);
  getElement("#values").replaceChildren(
    ...data.valueNames.map((name, column) => createField(name, row.values[column])),
  );
  Object.assign(getElement("progress"), { max: data.rows.length, value: marks.size });
  getElement("#status").value = `${marks.size} of ${data.rows.length} marked`;
}

function downloadSheet() {
  const fields = new Map(
    data.rows.map(({ key }) => [key, data.classFields[data.classes.indexOf(marks.get(key))] ?? ""]),
  );
  const csv = data.csv.replace(/<answer (k[-.\w]+)>/g, (text, key) => fields.get(key) ?? text);
  // Without a byte-order mark, Excel decodes the file with the system's code page.
  const byteOrderMark = /[^\0-\x7f]/.test(csv) ? "\ufeff" : "";
  const href = URL.createObjectURL(new Blob([byteOrderMark, csv], { type: "text/csv" }));
  createElement("a", [], { href, download: data.downloadName }).click();
  hasUnsavedMarks = false;
}

const keyActions = new Map([
  ...data.classes.slice(0, DIGIT_KEYS.length).map((name, i) => [DIGIT_KEYS[i], () => markRow(name)]),
  ["c", () => markRow(data.rows[currentIndex].label)],
  ["s", () => markRow(data.rows[currentIndex].suggestedLabel)],
  ["backspace", () => markRow(null)],
  ["delete", () => markRow(null)],
  ["arrowup", () => showRow(currentIndex - 1)],
  ["arrowdown", () => showRow(currentIndex + 1)],
  ["/", () => labelInput.focus()],
  ["d", downloadSheet],
]);

function handleLabelInputKey(event) {
  const query = labelInput.value.trim().toLowerCase();
  const matches = data.classes.filter((name) => name.toLowerCase().startsWith(query));
  const label = matches.length === 1 ? matches[0] : matches.find((name) => name.toLowerCase() === query);
  if (event.key === "Enter" && label !== undefined) markRow(label);
  else if (event.key !== "Escape") return;
  labelInput.value = "";
  labelInput.blur();
}

function handleKey(event) {
  if (event.target === labelInput) return handleLabelInputKey(event);
  const action = keyActions.get(event.key.toLowerCase());
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // A held key must not mark rows that nobody has seen.
  if (!event.repeat || event.key.startsWith("Arrow")) action();
}

function renderMarks(index) {
  loadMarks();
  data.rows.forEach((_, rowIndex) => renderListItem(rowIndex));
  showRow(index ?? data.rows.findIndex(({ key }) => !marks.has(key)));
}

const listButtons = data.rows.map((row, index) =>
  createElement("button", [], { title: getRowName(row), onclick: () => showRow(index) }),
);
const classButtons = DIGIT_KEYS.slice(0, data.classes.length).map((digit, code) =>
  createElement("button", [createElement("kbd", [digit]), " ", data.classes[code]], {
    onclick: () => markRow(data.classes[code]),
  }),
);

document.title = getElement("h1").textContent = data.title;
getElement("#next-command").textContent = data.nextCommand;
for (const button of listButtons) getElement("#rows").append(createElement("li", [button]));
getElement("#classes").append(...classButtons);
getElement("#all-classes").hidden = data.classes.length <= DIGIT_KEYS.length;
getElement("datalist").append(...data.classes.map((value) => createElement("option", [], { value })));
getElement("#download").addEventListener("click", downloadSheet);
addEventListener("keydown", handleKey);
// Another tab has changed a mark.
addEventListener("storage", () => renderMarks(currentIndex));
addEventListener("beforeunload", (event) => hasUnsavedMarks && event.preventDefault());
renderMarks();
