"use strict";

const form = document.getElementById("filters");
const table = document.querySelector("#matrix table");
const rows = [...table.tBodies[0].rows];
const entries = [...document.querySelectorAll(".entry")].map((element) => ({
  optimizer: element.dataset.optimizer,
  transforms: element.dataset.transform.split(" "),
  kinds: element.dataset.kind.split(" "),
  element,
  section: element.closest("section").id,
  text: element.textContent.toLowerCase(),
}));

const allows = (choice, value) => choice === "" || choice === String(value);

function readFilters() {
  const { search, transform, optimizer, verdict, faulty } = form.elements;
  return {
    words: search.value.toLowerCase().split(/\s+/).filter(Boolean),
    transform: transform.value,
    optimizer: optimizer.value,
    verdict: verdict.value,
    faulty: faulty.checked,
  };
}

function matches(entry, filters) {
  return (
    entry.transforms.some((it) => allows(filters.transform, it)) &&
    allows(filters.optimizer, entry.optimizer) &&
    entry.kinds.some((it) => allows(filters.verdict, it)) &&
    (!filters.faulty || entry.section === "faults") &&
    filters.words.every((word) => entry.text.includes(word))
  );
}

// A row stays where one of its entries does, or where its name is all that the filters ask for.
function filterMatrix(filters, shown) {
  const withEntries = new Set(shown.flatMap((entry) => entry.transforms.map(Number)));
  const nameIsEnough = !filters.verdict && !filters.faulty;
  rows.forEach((row, number) => {
    const name = row.cells[0].textContent.toLowerCase();
    const named = allows(filters.transform, number) && filters.words.every((w) => name.includes(w));
    const hasEntry = withEntries.has(number) && allows(filters.transform, number);
    row.hidden = !(hasEntry || (nameIsEnough && named));
  });
  for (const cell of table.querySelectorAll("tr > :not(:first-child)")) {
    cell.hidden = !allows(filters.optimizer, cell.cellIndex - 1);
  }
}

function showCount(section, elements) {
  const shown = elements.filter((element) => !element.hidden).length;
  document.querySelector(`#${section} output`).textContent =
    shown === elements.length ? shown : `${shown} of ${elements.length}`;
}

function applyFilters() {
  const filters = readFilters();
  for (const entry of entries) entry.element.hidden = !matches(entry, filters);
  filterMatrix(filters, entries.filter((entry) => !entry.element.hidden));
  showCount("matrix", rows);
  for (const section of ["faults", "open"]) {
    showCount(section, [...document.querySelectorAll(`#${section} .entry`)]);
  }
}

function selectCell(event) {
  const cell = event.target.closest("button")?.parentElement;
  if (!cell) return;
  form.elements.transform.value = cell.parentElement.sectionRowIndex;
  form.elements.optimizer.value = cell.cellIndex - 1;
  applyFilters();
  const first = entries.find((entry) => !entry.element.hidden);
  if (first) first.element.open = true;
  (first?.element.closest("section") ?? table).scrollIntoView();
}

form.addEventListener("input", applyFilters);
form.addEventListener("change", applyFilters);
form.addEventListener("submit", (event) => event.preventDefault());
// The event comes before the fields are cleared.
form.addEventListener("reset", () => setTimeout(applyFilters));
table.addEventListener("click", selectCell);
// A browser restores the fields on the way back to a page.
window.addEventListener("pageshow", applyFilters);

applyFilters();
const faults = entries.filter((entry) => entry.section === "faults");
const MOST_OPEN_AT_FIRST = 10;
for (const fault of faults.slice(0, MOST_OPEN_AT_FIRST)) fault.element.open = true;
