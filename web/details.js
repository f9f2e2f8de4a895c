// One function: its figures, callers, callees and lines.
"use strict";

/* exported functionDetails */

const CONTEXT_LINES = 2;

/**
 * The function's lines that have samples, by file.
 * @param {Answer} answer @param {number} func
 */
function linesOf({ data, tallies }, func) {
  const { frameFunction, frameFile, frameLine } = data.raw;
  /** @type {Map<number, Map<number, number>>} */
  const files = new Map();
  let count = 0;
  const rowOfFrame = Int32Array.from(frameFunction, (owner, frame) => {
    if (owner !== func || frameFile[frame] < 0 || !frameLine[frame]) return -1;
    const rows = files.get(frameFile[frame]) ?? new Map();
    files.set(frameFile[frame], rows);
    if (!rows.has(frameLine[frame])) rows.set(frameLine[frame], count++);
    return rows.get(frameLine[frame]);
  });
  const totals = tallies.map((tally) => tally.lines(rowOfFrame, count).total);
  const sampled = new Set(rowsWithAny(totals));
  return [...files].map(([file, rows]) => ({
    file, totals, rows: new Map([...rows].filter(([, row]) => sampled.has(row))),
  })).filter(({ rows }) => rows.size);
}

/**
 * @param {Answer} answer @param {ReturnType<typeof linesOf>[number]} lines
 * @param {string[]} text the file's lines, if they can be had
 */
function listing(answer, { totals, rows }, text) {
  const shown = new Set(rows.keys());
  for (const line of rows.keys()) {
    const last = Math.min(text.length, line + CONTEXT_LINES);
    for (let near = Math.max(1, line - CONTEXT_LINES); near <= last; near++) shown.add(near);
  }
  /** @type {Column[]} */
  const amounts = amountColumns(answer, "Total", totals).map((column) => ({
    ...column,
    show: (line) => (rows.has(line) ? column.show(rows.get(line) ?? 0) : []),
    bar: (line) => (rows.has(line) && column.bar?.(rows.get(line) ?? 0)) || 0,
  }));
  const table = buildTable([
    { key: "line", title: "Line", className: "line", value: Number, show: (line) => [`${line}`] },
    { key: "code", title: text.length ? "Source" : "", className: "name", value: Number,
      show: (line) => [make("code", "", text[line - 1] ?? "")] },
    ...amounts,
  ], [...shown], ["-line"]);
  table.className = "listing";
  return table;
}

/**
 * Shows the lines at once, and their text when it arrives.
 * @param {Answer} answer @param {View} view @param {Source} source
 * @param {ReturnType<typeof linesOf>[number]} lines
 */
function fileSection(answer, view, source, lines) {
  const heading = make("h3", "", answer.data.text(lines.file));
  const section = make("section", "lines", heading, listing(answer, lines, []));
  section.ariaBusy = "true";
  source.textOf(answer.data, view, lines.file).then(
    ({ text, warning }) => section.replaceChildren(heading, make("p", "none", warning ?? ""),
      listing(answer, lines, text.split(/\r?\n/))),
    (error) => section.append(make("p", "none", error.message)),
  ).finally(() => section.removeAttribute("aria-busy"));
  return section;
}

/** @param {Answer} answer @param {View} view @param {Source} source @param {Navigate} navigate */
function functionDetails(answer, view, source, navigate) {
  const { data, tallies, judge, measure: { unit } } = answer;
  const [func] = data.functionsOf(view.get("function"));
  const title = make("h2", "", func === undefined ? view.get("function") : data.name(func));
  if (func === undefined) return [title, make("p", "none", "It has no samples in this range.")];
  const figures = /** @type {const} */ (["self", "total"]).map((part) => {
    const amounts = tallies.map((tally) => tally.functions[part][func]);
    return make("div", "", make("dt", "", part), make("dd", "", judge?.describe(amounts, unit) ??
      `${formatAmount(amounts[0], unit)} (${formatShare(amounts[0], tallies[0].sum)})`));
  });
  const neighbours = /** @type {const} */ (["callers", "callees"]).map((relation) => {
    const totals = tallies.map((tally) => tally.neighbours(func, relation));
    const name = { ...functionColumn(data, navigate), title: relation };
    const table = buildTable([name, ...amountColumns(answer, "Total", totals)],
      rowsWithAny(totals), ["change", "total"]);
    if (table instanceof HTMLParagraphElement) table.textContent = `No ${relation}.`;
    return make("section", relation, table);
  });
  const place = [kindName(data.kind(func)), data.library(func)].filter(Boolean).join(" · ");
  return [title, make("p", "none", place), make("dl", "", ...figures), ...neighbours,
    ...linesOf(answer, func).map((lines) => fileSection(answer, view, source, lines))];
}
