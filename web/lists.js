// The tables of functions and of groups.
"use strict";

/* exported functionTable, groupTable, functionColumn, rowsWithAny */

/** The rows in which any side has an amount. @param {ArrayLike<number>[]} bySide */
function rowsWithAny(bySide) {
  const rows = [];
  for (let row = 0; row < bySide[0].length; row++) {
    if (bySide[0][row] || bySide[1]?.[row]) rows.push(row);
  }
  return rows;
}

/** @param {Dataset} data @param {Navigate} navigate @returns {Column} */
const functionColumn = (data, navigate) => ({
  key: "name", title: "Function", className: "name",
  value: (func) => data.name(func),
  show: (func) => [make("div", "",
    button("plain", () => navigate({ function: data.keyOf(func) }), data.name(func)),
    " ", make("small", "", data.shortLibrary(func)))],
});

/**
 * @param {Answer} answer @param {View} view @param {boolean[] | null} matches
 * @param {Navigate} navigate
 */
function functionTable(answer, view, matches, navigate) {
  const { data, judge, tallies } = answer;
  const [self, total] = [tallies.map((tally) => tally.functions.self),
    tallies.map((tally) => tally.functions.total)];
  const part = view.get("table") === "total" ? "total" : "self";
  const compared = part === "self" ? self : total;
  const columns = [functionColumn(data, navigate), ...judge ? amountColumns(answer, "", compared) :
    [...amountColumns(answer, "Self", self), ...amountColumns(answer, "Total", total)]];
  if (judge?.verdicts) {
    const size = columns[columns.length - 1].value;
    /** @param {number} func */
    const verdict = (func) => judge.verdictOf(func, part);
    columns.push({
      key: "verdict", title: "Verdict", className: "narrow",
      // Significant changes come first, and then the larger.
      value: (func) => Math.log1p(Number(size(func))) + (/er$/.test(verdict(func)) ? 100 : 0),
      show: (func) => [make("span", verdict(func), verdict(func))],
    });
  }
  const rows = rowsWithAny(judge ? compared : total).filter((func) => matches?.[func] ?? true);
  return buildTable(columns, rows, [view.get("sort"), "verdict", "change", "self"],
    (sort) => navigate({ sort }));
}

/** @param {Answer} answer @param {View} view @param {string} key @param {Navigate} navigate */
function groupTable(answer, view, key, navigate) {
  const { data, measure } = answer;
  const groups = answer.tallies.map((tally) => tally.groups(key));
  const values = [...new Set(groups.flatMap((each) => [...each.keys()]))];
  const amounts = groups.map((each) => values.map((value) => each.get(value) ?? 0));
  const others = view.all("where").filter((each) => !each.startsWith(`${key}=`));
  /** @param {number} row */
  const textOf = (row) => data.text(values[row]);
  return buildTable([{
    key: "name", title: key, className: "name", value: textOf,
    show: (row) => [button("plain", () => navigate({ where: [...others, `${key}=${textOf(row)}`] }),
      textOf(row) || "(none)")],
  }, ...amountColumns(answer, measure.title, amounts)], [...values.keys()],
  [view.get("sort"), "change", measure.title.toLowerCase()], (sort) => navigate({ sort }));
}
