// Which differences between two tallies deserve a colour.
"use strict";

/* exported Judge */

/**
 * @typedef {object} Comparison
 * @property {string} verdict on the whole
 * @property {number} lengthRatio an unchanged function's new amount over its old
 * @property {number} threshold
 * @property {number} slower how many functions
 * @property {number} faster
 * @property {number[]} functionSelfVerdict a place in VERDICTS
 * @property {number[]} functionTotalVerdict
 */

const VERDICTS = ["noise", "small", "slower", "faster"];
/** Standard deviations by which a box must have moved: with a verdict behind it, and without. */
const [CONFIRMING_SCORE, LONE_SCORE] = [2, 4];

class Judge {
  /**
   * @param {Tally[]} tallies old and new @param {number} lengthRatio @param {number} threshold
   * @param {Comparison} [verdicts] if they hold for these very tallies
   */
  constructor(tallies, lengthRatio, threshold, verdicts) {
    this.grains = tallies.map((tally) => tally.grain());
    this.lengthRatio = lengthRatio;
    this.threshold = threshold;
    this.verdicts = verdicts;
  }

  /** @param {number} func @param {string} part "self" or "total" */
  verdictOf(func, part) {
    const list = this.verdicts?.[part === "self" ? "functionSelfVerdict" : "functionTotalVerdict"];
    return list ? VERDICTS[list[func]] : "";
  }

  /**
   * From -1, for gone, to 1, for new; 0 unless the box itself moved by more than chance, and in the
   * direction of its function's verdict. An inverted box holds the self time of its leaf.
   * @param {Box} box @param {boolean} isInverted
   */
  changeOf(box, isInverted) {
    const [old, now] = [box.amounts[0], box.amounts[1] / this.lengthRatio];
    const noise = Math.sqrt(old * this.grains[0] + (now * this.grains[1]) / this.lengthRatio);
    const least = noise * (this.verdicts ? CONFIRMING_SCORE : LONE_SCORE);
    if (box.func < 0 || Math.abs(now - old) <= Math.max(least, this.threshold * old)) return 0;
    let judged = box;
    while (isInverted && judged.parent?.parent) judged = judged.parent;
    const isBorneOut = !this.verdicts || (isInverted ? ["self"] : ["self", "total"]).some((part) =>
      this.verdictOf(judged.func, part) === (now > old ? "slower" : "faster"));
    return isBorneOut ? (now - old) / Math.max(old, now) : 0;
  }

  /** @param {number[]} amounts old and new @param {Unit} unit */
  describe([old, now], unit) {
    return `${formatAmount(old, unit)} → ${formatAmount(now, unit)} (${
      formatChange(old, now / this.lengthRatio)}${this.lengthRatio === 1 ? "" : " per second"})`;
  }
}
