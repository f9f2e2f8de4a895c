// Drawing a call tree, root at the top. The canvas is one screen high, and holds the visible rows.
"use strict";

/* exported FlameCanvas, paintBox, ROW_HEIGHT */

/** @typedef {{box: Box, x: number, width: number}} Placement */

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;
const NARROWEST_LABEL = 26;
const LABEL_INDENT = 4;
/** Rows below the screen are placed only for this long, and the rest when they come near. */
const LAYOUT_BUDGET_MS = 20;

/**
 * @param {CanvasRenderingContext2D} context @param {Look} look
 * @param {number} x @param {number} y @param {number} width @param {number} height
 */
function paintBox(context, look, x, y, width, height) {
  context.fillStyle = look.fill;
  context.fillRect(x, y, width, height);
  if (!look.dashes || width < 3) return;
  context.globalAlpha = 0.45;
  context.strokeStyle = look.ink;
  context.lineWidth = 2;
  context.setLineDash(look.dashes);
  context.beginPath();
  context.moveTo(x, y + height - 1);
  context.lineTo(x + width, y + height - 1);
  context.stroke();
  context.globalAlpha = 1;
}

class FlameCanvas {
  /** @type {Placement[][]} */
  rows = [];
  /** @type {Placement[]} The first row that is not among `rows` yet. */
  pending = [];
  /** @type {(parent: Placement) => Placement[]} */
  placeChildren = () => [];

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  }

  /**
   * Gives `focus` the whole width, under its ancestors.
   * @param {Tree} tree @param {Box} focus @param {number} side which gives the widths
   */
  layOut(tree, focus, side) {
    const fullWidth = this.canvas.clientWidth;
    const scale = fullWidth / focus.amounts[side];
    this.rows = [];
    for (let box = focus.parent; box; box = box.parent) {
      this.rows.push([{ box, x: 0, width: fullWidth }]);
    }
    this.rows.reverse();
    this.pending = [{ box: focus, x: 0, width: fullWidth }];
    this.placeChildren = (parent) => {
      const placed = [];
      let { x } = parent;
      for (const box of tree.childrenOf(parent.box)) {
        const width = box.amounts[side] * scale;
        if (width >= NARROWEST_BOX) placed.push({ box, x, width });
        x += width;
      }
      return placed;
    };
  }

  /** Places at least the rows down to this depth in pixels. @param {number} bottom */
  extendTo(bottom) {
    const deadline = performance.now() + LAYOUT_BUDGET_MS;
    while (this.pending.length && (this.rows.length < bottom / ROW_HEIGHT + 4 ||
        performance.now() < deadline)) {
      this.rows.push(this.pending);
      this.pending = this.pending.flatMap(this.placeChildren);
    }
  }

  /** @param {number} x @param {number} y from the top of the whole graph */
  boxAt(x, y) {
    const row = this.rows[Math.floor(y / ROW_HEIGHT)] ?? [];
    return row.find((each) => x >= each.x && x < each.x + each.width)?.box ?? null;
  }

  /**
   * @param {number} top @param {number} height
   * @param {(box: Box) => Look & {label: string, isBold: boolean, outline: string}} lookOf
   */
  draw(top, height, lookOf) {
    const { canvas, context } = this;
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.textBaseline = "middle";
    const first = Math.max(0, Math.floor(top / ROW_HEIGHT));
    this.rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, i) => {
      const y = (first + i) * ROW_HEIGHT - top;
      for (const { box, x, width } of row) {
        const look = lookOf(box);
        const inner = width > 3 ? width - 1 : width;
        paintBox(context, look, x, y, inner, ROW_HEIGHT - 1);
        if (look.outline) this.drawOutline(look.outline, x, y, inner);
        if (width < NARROWEST_LABEL) continue;
        context.font = `${look.isBold ? 700 : 400} 12px system-ui, sans-serif`;
        context.fillStyle = look.ink;
        context.fillText(this.fitted(look.sign + look.label, width - 2 * LABEL_INDENT),
          x + LABEL_INDENT, y + ROW_HEIGHT / 2);
      }
    });
  }

  /** @param {string} color @param {number} x @param {number} y @param {number} width */
  drawOutline(color, x, y, width) {
    const { context } = this;
    context.strokeStyle = color;
    context.lineWidth = 1.5;
    context.setLineDash([]);
    context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 1.5, 0), ROW_HEIGHT - 2.5);
  }

  /** The text, or as much of its start as fits. @param {string} text @param {number} width */
  fitted(text, width) {
    // No character is narrower than two pixels, so a huge name is never measured whole.
    const characters = [...text.slice(0, width / 2)];
    /** @param {number} count */
    const start = (count) => characters.slice(0, count).join("") + "…";
    if (text.length <= width / 2 && this.context.measureText(text).width <= width) return text;
    let [low, high] = [0, characters.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.context.measureText(start(middle)).width <= width) low = middle;
      else high = middle;
    }
    return start(low);
  }
}
