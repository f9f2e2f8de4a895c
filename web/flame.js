// The flame graph as a control: zooming, choosing a box by pointer or key, and telling about it.
"use strict";

/* exported FlameGraph */

class FlameGraph {
  scroller = element("scroller", HTMLElement);
  flames = new FlameCanvas(element("graph", HTMLCanvasElement));
  /** @type {boolean[] | null} */
  matches = null;
  /** @type {WeakMap<Box, string>} */
  processesOfBox = new WeakMap();
  /**
   * @type {{answer: Answer, view: View, zoomed: ReturnType<typeof zoomedTree>, stamp: string,
   *   focus: Box, chosen: Box} | null}
   */
  state = null;

  /** @param {Navigate} navigate */
  constructor(navigate) {
    const { canvas } = this.flames;
    this.navigate = navigate;
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.layOut()).observe(this.scroller);
    DARK.addEventListener("change", () => this.layOut());
    canvas.addEventListener("click", (event) => this.zoom(this.boxAt(event)));
    canvas.addEventListener("pointermove", (event) => this.hover(event));
    canvas.addEventListener("pointerleave", () => tooltip.hide());
    canvas.addEventListener("keydown", (event) => this.press(event));
    canvas.addEventListener("focus", () => this.draw());
    canvas.addEventListener("blur", () => this.draw());
  }

  get side() {
    return this.state?.answer.judge && this.state.view.get("side") !== "old" ? 1 : 0;
  }

  /** @param {Answer} answer @param {View} view @param {boolean[] | null} matches */
  show(answer, view, matches) {
    const old = this.state;
    const stamp = view.stamp(["invert", view.has("invert") ? "zoom" : "leaves"]);
    const isSameTree = old?.answer === answer && old.stamp === stamp;
    const zoomed = isSameTree ? old.zoomed : zoomedTree(answer.tallies, view);
    const { box: focus, isReached } = zoomed.focusOf(view);
    const hasMoved = old?.focus !== focus;
    this.state = { answer, view, zoomed, stamp, focus, chosen: hasMoved ? focus : old.chosen };
    this.matches = matches;
    element("unreached", HTMLElement).hidden = isReached;
    const whole = focus.amounts[this.side];
    element("matches", HTMLElement).textContent = matches ? `Matched: ${
      formatShare(matchedAmount(zoomed.tree, focus, this.side, matches), whole)}${
      view.has("zoom") || view.has("leaves") ? " of the zoom" : ""}` : "";
    if (hasMoved && (!focus.depth || old?.stamp !== stamp)) this.scroller.scrollTop = 0;
    this.layOut();
    this.choose(this.state.chosen, hasMoved);
  }

  layOut() {
    if (!this.state) return;
    this.flames.layOut(this.state.zoomed.tree, this.state.focus, this.side);
    this.showLegend(this.state.answer);
    this.draw();
  }

  /** @param {Dataset} data @param {number} func */
  static kindOf(data, func) {
    return data.name(func).startsWith("[incomplete stack") ? "Incomplete" : data.kind(func);
  }

  /** @param {Answer} answer */
  showLegend({ data, tallies, judge, measure }) {
    const palette = new Palette();
    const [more, less] = measure.unit === "ms" ? ["Slower", "Faster"] : ["More", "Less"];
    const kinds = new Set();
    tallies[0].functions.total.forEach((amount, func) => {
      if (amount) kinds.add(FlameGraph.kindOf(data, func));
    });
    /** @type {[string, Look][]} */
    const entries = judge ? [
      [`▲ ${more}`, palette.ofChange(0.5, false)], [`▼ ${less}`, palette.ofChange(-0.5, false)],
      ["No significant change", palette.ofChange(0, false)],
    ] : [...kinds].sort().map((kind) => [kindName(kind), palette.ofKind(kind, "", false)]);
    element("kinds", HTMLElement).replaceChildren(...entries.map(([text, look]) => {
      const swatch = Object.assign(make("canvas", ""), { width: 22, height: 12 });
      const context = /** @type {CanvasRenderingContext2D} */ (swatch.getContext("2d"));
      paintBox(context, look, 0, 0, swatch.width, swatch.height);
      return make("span", "", swatch, text);
    }));
  }

  draw() {
    if (!this.state) return;
    const { flames, scroller, matches } = this;
    const { answer: { data, judge }, view, focus, chosen } = this.state;
    const palette = new Palette();
    const marked = flames.canvas.matches(":focus-visible") ? chosen : null;
    const isInverted = view.has("invert");
    tooltip.hide();
    flames.extendTo(scroller.scrollTop + scroller.clientHeight);
    element("extent", HTMLElement).style.height = `${flames.rows.length * ROW_HEIGHT}px`;
    flames.draw(scroller.scrollTop, scroller.clientHeight, (box) => {
      const label = data.name(box.func);
      const isBold = Boolean(matches?.[box.func]);
      const isFaded = matches ? !isBold : box.depth < focus.depth;
      const look = judge ? palette.ofChange(judge.changeOf(box, isInverted), isFaded) :
        palette.ofKind(FlameGraph.kindOf(data, box.func), label, isFaded);
      return { ...look, label, isBold, outline: box === marked ? palette.outline : "" };
    });
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    return this.flames.boxAt(event.offsetX, event.offsetY + this.scroller.scrollTop);
  }

  /** @param {Box | null} box */
  zoom(box) {
    if (!box || !this.state) return;
    const path = pathTo(this.state.answer.data, box);
    this.navigate(box.depth ? { [this.state.zoomed.key]: path } : { zoom: "", leaves: "" });
  }

  /** Puts a box in the status line, for keys, touch and screen readers.
   * @param {Box} box @param {boolean} reveals */
  choose(box, reveals) {
    if (!this.state) return;
    const { scroller } = this;
    const { data } = this.state.answer;
    const [name, figures] = this.describe(this.state, box, false);
    const details = element("examine", HTMLButtonElement);
    this.state.chosen = box;
    element("status", HTMLElement).replaceChildren(make("b", "", name), " ", figures);
    details.hidden = box.func < 0;
    details.onclick = () => this.navigate({ function: data.keyOf(box.func), layout: "" });
    const top = box.depth * ROW_HEIGHT;
    if (reveals && (top < scroller.scrollTop ||
        top + 2 * ROW_HEIGHT > scroller.scrollTop + scroller.clientHeight)) {
      scroller.scrollTop = top - scroller.clientHeight / 2;
    }
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.state || event.altKey || event.ctrlKey || event.metaKey) return;
    const { chosen } = this.state;
    const [row, below] = [0, 1].map((down) => this.flames.rows[chosen.depth + down] ?? []);
    const place = row.findIndex(({ box }) => box === chosen);
    const moves = new Map([
      ["ArrowUp", chosen.parent],
      ["ArrowDown", below.filter(({ box }) => box.parent === chosen)
        .sort((a, b) => b.width - a.width)[0]?.box],
      ["ArrowLeft", row[place - 1]?.box],
      ["ArrowRight", row[place + 1]?.box],
      ["Home", this.state.focus],
    ]);
    if (event.key === "Enter" || event.key === " ") this.zoom(chosen);
    else if (moves.has(event.key)) this.choose(moves.get(event.key) ?? chosen, true);
    else return;
    event.preventDefault();
    this.draw();
  }

  /** @param {Tally} tally @param {Tree} tree @param {Box} box */
  processesOf(tally, tree, box) {
    const known = this.processesOfBox.get(box);
    if (known !== undefined) return known;
    const groups = [...tally.groups("process", tree.covered(box))].sort((a, b) => b[1] - a[1]);
    const names = groups.slice(0, 3).map(([name]) => tally.data.text(name)).join(", ");
    const text = groups.length > 3 ? `${names} and ${groups.length - 3} more` : names;
    this.processesOfBox.set(box, text);
    return text;
  }

  /**
   * The name, the figures, and then perhaps where the code is.
   * @param {NonNullable<FlameGraph["state"]>} state @param {Box} box @param {boolean} isInFull
   */
  describe({ answer, view, zoomed: { tree } }, box, isInFull) {
    const { data, judge, tallies, measure: { unit } } = answer;
    const figures = [judge?.describe(box.amounts, unit) ??
      `${formatAmount(box.amounts[0], unit)} (${formatShare(box.amounts[0], tallies[0].sum)})`];
    if (box.func < 0) return [data.name(box.func), figures[0]];
    if (judge && !judge.changeOf(box, view.has("invert"))) figures.push("no significant change");
    if (!judge && tree instanceof CallTree) {
      figures.push(`self ${formatAmount(tree.selfOf(box, 0), unit)}`);
    }
    const lines = [data.name(box.func), figures.join(", ")];
    if (!isInFull) return lines;
    const file = data.text(data.raw.functionFile[box.func]);
    const facts = {
      Kind: kindName(data.kind(box.func)),
      Library: data.library(box.func) === file ? "" : data.library(box.func),
      File: file,
      Process: this.processesOf(tallies[this.side], tree, box),
    };
    return [...lines, ...Object.entries(facts).filter(([, text]) => text)
      .map((fact) => fact.join(": "))];
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const box = event.pointerType === "touch" ? null : this.boxAt(event);
    this.flames.canvas.style.cursor = box ? "pointer" : "";
    const lines = box && this.state ? this.describe(this.state, box, true) : null;
    if (lines) tooltip.show(event, lines.map((line) => make("p", "", line)));
    else tooltip.hide();
  }
}
