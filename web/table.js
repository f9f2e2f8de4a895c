// A sortable table of amounts, as real text.
"use strict";

/* exported buildTable, amountColumns */

/**
 * A row is a number that its columns know how to show.
 * @typedef {object} Column
 * @property {string} key what an address sorts by
 * @property {string} title
 * @property {(row: number) => (Node | string)[]} show
 * @property {(row: number) => number | string} value
 * @property {string} [className] "name" for text, which sorts from A
 * @property {(row: number) => number} [bar] the share of the cell to shade
 */

const FIRST_ROWS = 100;

/**
 * One amount with its share, or the old and new ones and their change.
 * @param {Answer} answer @param {string} title @param {ArrayLike<number>[]} bySide
 * @returns {Column[]}
 */
function amountColumns({ judge, tallies, measure }, title, bySide) {
  /** @param {string} name @param {number} side @returns {Column} */
  const columnOf = (name, side) => ({
    key: name.toLowerCase(), title: name,
    value: (row) => bySide[side][row],
    bar: (row) => bySide[side][row] / tallies[side].sum,
    show: (row) => [formatAmount(bySide[side][row], measure.unit),
      ...judge ? [] : [" ", make("small", "", formatShare(bySide[side][row], tallies[side].sum))]],
  });
  if (!judge) return [{ ...columnOf(title, 0), className: "wide" }];
  const [old, now] = bySide;
  return [columnOf("Old", 0), columnOf("New", 1), {
    key: "change", title: "Change",
    value: (row) => Math.abs(now[row] / judge.lengthRatio - old[row]),
    show: (row) => [formatChange(old[row], now[row] / judge.lengthRatio)],
  }];
}

/** @param {Column} column @param {number} row */
function buildCell(column, row) {
  const cell = make("td", column.className ?? "", ...column.show(row));
  if (column.className === "name") cell.title = cell.textContent ?? "";
  if (column.bar) cell.style.setProperty("--bar", `${100 * (column.bar(row) || 0)}%`);
  return cell;
}

/**
 * @param {Column[]} columns @param {number[]} rows
 * @param {string[]} sortKeys the first that a column has is used; "-" before it turns the order
 * @param {(sort: string) => void} [onSort]
 */
function buildTable(columns, rows, sortKeys, onSort) {
  /** @param {string} key */
  const find = (key) => columns.find((column) => column.key === key.replace(/^-/, ""));
  const sort = sortKeys.find(find) ?? "";
  const sorted = find(sort);
  const rises = (sorted?.className === "name") !== sort.startsWith("-");
  if (sorted) {
    const values = new Map(rows.map((row) => [row, sorted.value(row)]));
    rows = [...values].sort(([, a], [, b]) => (a === b ? 0 : (a < b) === rises ? -1 : 1))
      .map(([row]) => row);
  }
  const head = columns.map((column) => {
    const label = onSort ? Object.assign(
      button("plain", () => onSort(sort === column.key ? `-${sort}` : column.key), column.title),
      { id: `sort-${column.key}` }) : column.title;
    const cell = Object.assign(make("th", column.className ?? "", label), { scope: "col" });
    if (onSort && column === sorted) cell.ariaSort = rises ? "ascending" : "descending";
    return cell;
  });
  const body = make("tbody", "");
  const more = button("more", () => addRows(body.rows.length));
  /** @param {number} count */
  function addRows(count) {
    body.append(...rows.slice(body.rows.length, body.rows.length + count).map((row) =>
      make("tr", "", ...columns.map((column) => buildCell(column, row)))));
    more.hidden = body.rows.length === rows.length;
    more.textContent = `Show more of the ${rows.length.toLocaleString("en")} rows`;
  }
  addRows(FIRST_ROWS);
  if (!rows.length) return make("p", "none", "None.");
  return make("div", "", make("table", "", make("thead", "", make("tr", "", ...head)), body), more);
}
