// How boxes look. Each kind has a mark as well as a colour, and all fills of a theme are about
// equally light, so that text on any of them can be read.
"use strict";

/* exported Palette, kindName, DARK */

/** @typedef {{fill: string, ink: string, dashes: number[] | null, sign: string}} Look */

const DARK = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, [number, number, number[] | null]>} Hue, chroma and an underline's dashes. */
const KIND_TONES = new Map([
  ["User", [68, 0.115, null]],
  ["Kernel", [200, 0.07, []]],
  ["Label", [275, 0.08, [10, 3, 2, 3]]],
  ["Idle", [250, 0.02, [2, 8]]],
  ["Other", [60, 0.015, [16, 16]]],
  ["Incomplete", [15, 0.11, [8, 4]]],
]);
/** @type {[number, number, number[]]} For the categories of runtimes. */
const SCRIPT_TONE = [140, 0.11, [2, 2]];

/** @param {string} kind */
const kindName = (kind) => (kind === "Idle" ? "Waiting" : kind);

/** A number from -0.5 to 0.5 that stays the same for a name. @param {string} text */
function jitterOf(text) {
  let hash = 0;
  for (let i = 0; i < Math.min(text.length, 64); i++) {
    hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  }
  return hash / 2 ** 32;
}

class Palette {
  isDark = DARK.matches;
  ink = this.isDark ? "#f4f6f9" : "#14181d";
  faintInk = this.isDark ? "#b9c1cb" : "#48515c";
  outline = this.isDark ? "#ffffff" : "#14181d";

  /**
   * @param {number} hue @param {number} chroma @param {number} strength from -1 to 1
   * @param {boolean} isFaded
   */
  fill(hue, chroma, strength, isFaded) {
    const [usual, faded, range] = this.isDark ? [45, 29, 4] : [85, 95, -7];
    return isFaded ? `oklch(${faded}% ${chroma / 3} ${hue})` :
      `oklch(${usual + range * strength}% ${chroma * (this.isDark ? 0.8 : 1)} ${hue})`;
  }

  /** @param {string} kind @param {string} name @param {boolean} isFaded @returns {Look} */
  ofKind(kind, name, isFaded) {
    const [hue, chroma, dashes] = kind ? KIND_TONES.get(kind) ?? SCRIPT_TONE : [250, 0.01, null];
    const jitter = jitterOf(name);
    const fill = this.fill(hue + 26 * jitter, chroma, jitter / 2, isFaded);
    return { fill, ink: isFaded ? this.faintInk : this.ink, dashes, sign: "" };
  }

  /** @param {number} change from -1 to 1 @param {boolean} isFaded @returns {Look} */
  ofChange(change, isFaded) {
    if (!change) return this.ofKind("", "", isFaded);
    const strength = Math.sqrt(Math.abs(change));
    return {
      fill: this.fill(change > 0 ? 28 : 250, 0.07 + 0.08 * strength, strength, isFaded),
      ink: isFaded ? this.faintInk : this.ink,
      dashes: change > 0 ? [] : [2, 2],
      sign: change > 0 ? "▲ " : "▼ ",
    };
  }
}
