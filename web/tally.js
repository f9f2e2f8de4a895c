// Samples added up by stack, function, line and attribute, as user/report/tally.c does.
"use strict";

/* exported Tally, sumsBefore */

/** @typedef {{self: Float64Array, total: Float64Array}} Costs by group */

/**
 * Turns each node's own amount, held one place late, into the sum of all nodes before it. As a
 * subtree's nodes lie together, its total is then one subtraction.
 * @param {Float64Array} amounts
 */
function sumsBefore(amounts) {
  for (let node = 1; node < amounts.length; node++) amounts[node] += amounts[node - 1];
  return amounts;
}

class Tally {
  /**
   * @param {Dataset} data @param {Stacks} stacks
   * @param {Float64Array} amounts by sample
   */
  constructor(data, stacks, amounts) {
    const { sampleNode } = stacks;
    const own = new Float64Array(stacks.count + 1);
    for (let sample = 0; sample < amounts.length; sample++) {
      if (amounts[sample]) own[sampleNode[sample] + 1] += amounts[sample];
    }
    this.data = data;
    this.stacks = stacks;
    this.amounts = amounts;
    this.before = sumsBefore(own);
    this.sum = this.before[stacks.count];
    /** @type {Costs | null} */
    this.functionCosts = null;
  }

  /**
   * A sample counts once in a group's total, however often its stack passes through the group.
   * @param {number} count @param {(node: number) => number} groupOf -1 for none @returns {Costs}
   */
  costs(count, groupOf) {
    const { before } = this;
    const { end, count: nodeCount } = this.stacks;
    const [self, total] = [new Float64Array(count), new Float64Array(count)];
    const countedUntil = new Int32Array(count);
    for (let node = 1; node < nodeCount;) {
      const amount = before[end[node]] - before[node];
      const group = amount ? groupOf(node) : -1;
      if (group >= 0) self[group] += before[node + 1] - before[node];
      if (group >= 0 && node >= countedUntil[group]) {
        total[group] += amount;
        countedUntil[group] = end[node];
      }
      node = amount ? node + 1 : end[node];
    }
    return { self, total };
  }

  get functions() {
    const { func, raw } = this.stacks;
    return this.functionCosts ??= this.costs(raw.functionName.length, (node) => func[node]);
  }

  /**
   * By function. A label between two functions does not hide the call.
   * @param {number} chosen @param {"callers" | "callees"} relation
   */
  neighbours(chosen, relation) {
    const { func, parent } = this.stacks;
    const { isLabel, raw } = this.data;
    return this.costs(raw.functionName.length, (node) => {
      if (isLabel[func[node]] || (relation === "callers" && func[node] !== chosen)) return -1;
      let above = parent[node];
      while (above !== ROOT && isLabel[func[above]]) above = parent[above];
      if (relation === "callers") return func[above];
      return func[above] === chosen ? func[node] : -1;
    }).total;
  }

  /** @param {Int32Array} lineOfFrame @param {number} count */
  lines(lineOfFrame, count) {
    const { frame } = this.stacks;
    return this.costs(count, (node) => lineOfFrame[frame[node]]);
  }

  /**
   * By the text of an attribute.
   * @param {string} key @param {Uint8Array} [covered] only the samples that end in these nodes
   */
  groups(key, covered) {
    const { amounts, stacks } = this;
    const { trackStart } = this.data;
    /** @type {Map<number, number>} */
    const groups = new Map();
    this.data.valuesOf(key).forEach((value, track) => {
      let sum = 0;
      for (let sample = trackStart[track]; sample < trackStart[track + 1]; sample++) {
        if (amounts[sample] && (!covered || covered[stacks.sampleNode[sample]])) {
          sum += amounts[sample];
        }
      }
      if (sum) groups.set(value, (groups.get(value) ?? 0) + sum);
    });
    return groups;
  }

  /** The amount that one real sample stands for, which decides how certain a figure is. */
  grain() {
    const { trackStart, raw } = this.data;
    let weighted = 0;
    raw.trackRealSamples.forEach((count, track) => {
      let [kept, whole] = [0, 0];
      for (let sample = trackStart[track]; sample < trackStart[track + 1]; sample++) {
        kept += this.amounts[sample];
        whole += raw.sampleValue[sample] * raw.trackStep[track];
      }
      // A wait is timed, not counted.
      weighted += kept * (this.data.text(raw.trackSeries[track]) === "waiting" ?
        raw.sides[raw.trackSide[track]].intervalNs : whole / (count || raw.trackLength[track]));
    });
    return this.sum && weighted / this.sum;
  }
}
