// Finding functions by name.
"use strict";

/* exported matchingFunctions, matchedAmount */

/**
 * By function, whether it matches; null if nothing is sought. Text matches in any case, and between
 * slashes it is a regular expression, which may throw a SyntaxError.
 * @param {Dataset} data @param {string} typed
 */
function matchingFunctions(data, typed) {
  const query = typed.trim();
  const pattern = /^\/.+\/$/s.test(query) ? new RegExp(query.slice(1, -1)) : null;
  const text = query.toLowerCase();
  return query ? data.raw.functionName.map((name) =>
    pattern?.test(data.text(name)) ?? data.text(name).toLowerCase().includes(text)) : null;
}

/**
 * The amount of a box's samples that pass through a matching function, each counted once.
 * @param {Tree} tree @param {Box} box @param {number} side @param {boolean[]} matches
 */
function matchedAmount(tree, box, side, matches) {
  const { end, func, count } = tree.stacks;
  const [before, covered] = [tree.sums[side], tree.covered(box)];
  let amount = 0;
  for (let node = 1; node < count;) {
    const stop = end[node];
    if (before[stop] === before[node]) node = stop;
    else if (!matches[func[node]]) node++;
    else for (; node < stop; node++) amount += covered[node] * (before[node + 1] - before[node]);
  }
  return amount;
}
