// Drawing a call tree, root at the top. The canvas is one screen high, and holds the visible rows.
"use strict";

/* exported FlameCanvas, categoryLegend, differenceLegend */

/** @typedef {{box: Box, x: number, width: number}} Placement */

const ROW_HEIGHT = 20;
const MARGIN = 8;
const NARROWEST_BOX = 0.5;
const NARROWEST_LABEL = 24;
const LABEL_INDENT = 4;
const MATCH_COLOR = "hsl(285 85% 76%)";
const NEUTRAL_COLOR = "hsl(215 12% 84%)";
const BROKEN_COLOR = "hsl(0 80% 74%)";
const SLOWER_HUE = 4;
const FASTER_HUE = 212;
/** @type {Map<string, [number, number]>} Each category's hue and saturation. */
const CATEGORY_TONES = new Map([
  ["User", [38, 92]],
  ["Kernel", [160, 45]],
  ["Label", [212, 85]],
  ["Idle", [215, 14]],
  ["Other", [30, 14]],
]);
/** @type {[number, number]} For the categories of runtimes. */
const SCRIPT_TONE = [85, 52];

/** A number from -0.5 to 0.5 that stays the same for a name. @param {string} text */
function jitterOf(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
  return hash / 2 ** 32;
}

/** @param {string} category @param {number} jitter */
function categoryColor(category, jitter) {
  const [hue, saturation] = CATEGORY_TONES.get(category) ?? SCRIPT_TONE;
  return `hsl(${hue + 26 * jitter} ${saturation}% ${71 + 6 * jitter}%)`;
}

/** @param {number} hue @param {number} strength from 0 to 1 */
const changeColor = (hue, strength) => `hsl(${hue} 85% ${86 - 24 * strength}%)`;

/** @param {Graph} graph @returns {[string, string][]} */
function categoryLegend(graph) {
  const categories = [...new Set(graph.functionCategory)].map((text) => graph.texts[text]);
  return categories.sort().map((category) => [category, categoryColor(category, 0)]);
}

/** @returns {[string, string][]} */
const differenceLegend = () => [
  ["Slower", changeColor(SLOWER_HUE, 0.7)],
  ["Faster", changeColor(FASTER_HUE, 0.7)],
  ["No significant change", NEUTRAL_COLOR],
];

/** @param {Graph} graph @param {Box} box */
function colorOf(graph, box) {
  if (box.func < 0) return NEUTRAL_COLOR;
  if (graph.sides.length > 1) {
    const [oldMs, newMs] = [box.ms[0], box.ms[1] / graph.lengthRatio];
    if (!graph.functionSignificant[box.func] || oldMs === newMs) return NEUTRAL_COLOR;
    const strength = Math.sqrt(Math.abs(newMs - oldMs) / Math.max(oldMs, newMs));
    return changeColor(newMs > oldMs ? SLOWER_HUE : FASTER_HUE, strength);
  }
  const name = functionName(graph, box.func);
  if (name.startsWith("[incomplete stack")) return BROKEN_COLOR;
  return categoryColor(functionCategory(graph, box.func), jitterOf(name));
}

class FlameCanvas {
  /** @param {Graph} graph @param {HTMLCanvasElement} canvas */
  constructor(graph, canvas) {
    this.graph = graph;
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    /** @type {Placement[][]} */
    this.rows = [];
    this.focusDepth = 0;
  }

  get height() {
    return this.rows.length * ROW_HEIGHT + 2 * MARGIN;
  }

  /**
   * Gives `focus` the whole width, under its ancestors, and places all below it that can be seen.
   * @param {CallTree} tree @param {Box} focus @param {number} side which gives the widths
   */
  layOut(tree, focus, side) {
    const fullWidth = this.canvas.clientWidth;
    const widthPerMs = fullWidth / focus.ms[side];
    this.focusDepth = focus.depth;
    this.rows = [];
    for (let box = focus.parent; box; box = box.parent) {
      this.rows.push([{ box, x: 0, width: fullWidth }]);
    }
    this.rows.reverse();
    for (let row = [{ box: focus, x: 0, width: fullWidth }]; row.length > 0;) {
      this.rows.push(row);
      row = row.flatMap((parent) => {
        const placed = [];
        let { x } = parent;
        for (const box of tree.childrenOf(parent.box)) {
          const width = box.ms[side] * widthPerMs;
          if (width >= NARROWEST_BOX) placed.push({ box, x, width });
          x += width;
        }
        return placed;
      });
    }
  }

  /** @param {number} x @param {number} y from the top of the whole graph */
  boxAt(x, y) {
    const row = this.rows[Math.floor((y - MARGIN) / ROW_HEIGHT)] ?? [];
    return row.find((each) => x >= each.x && x < each.x + each.width)?.box ?? null;
  }

  /** @param {number} top @param {number} height @param {boolean[] | null} matches by function */
  draw(top, height, matches) {
    const { canvas, context } = this;
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    context.textBaseline = "middle";
    const first = Math.max(0, Math.floor((top - MARGIN) / ROW_HEIGHT));
    this.rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, i) => {
      for (const placement of row) {
        const matched = matches?.[placement.box.func];
        const faded = matches ? !matched : first + i < this.focusDepth;
        context.globalAlpha = faded ? 0.55 : 1;
        context.fillStyle = matched ? MATCH_COLOR : colorOf(this.graph, placement.box);
        this.drawBox(placement, MARGIN + (first + i) * ROW_HEIGHT - top);
      }
    });
  }

  /** @param {Placement} placement @param {number} y */
  drawBox({ box, x, width }, y) {
    const { context } = this;
    context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    if (width < NARROWEST_LABEL) return;
    context.globalAlpha = 1;
    context.fillStyle = "#1b1f24";
    const label = this.fitted(functionName(this.graph, box.func), width - 2 * LABEL_INDENT);
    context.fillText(label, x + LABEL_INDENT, y + ROW_HEIGHT / 2);
  }

  /** The text, or as much of its start as fits. @param {string} text @param {number} width */
  fitted(text, width) {
    // No character is narrower than a pixel, so a huge name is never measured whole.
    const characters = [...text.slice(0, width)];
    /** @param {number} count */
    const start = (count) =>
      characters.slice(0, count).join("") + (count < characters.length ? "…" : "");
    let [low, high] = [0, characters.length];
    if (this.context.measureText(start(high)).width <= width) return start(high);
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.context.measureText(start(middle)).width <= width) low = middle;
      else high = middle;
    }
    return start(low);
  }
}
