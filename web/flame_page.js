// The controls around the graph. Names reach the page only as textContent or as canvas text.
"use strict";

const TOOLTIP_OFFSET = 14;

/**
 * @template {HTMLElement} T
 * @param {string} id @param {new () => T} type @returns {T}
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @param {string} tag @param {string} text */
const textElement = (tag, text) =>
  Object.assign(document.createElement(tag), { textContent: text });

/** @type {Graph} */
const GRAPH = JSON.parse(element("data", HTMLScriptElement).text);

/** @param {number} ms */
function formatTime(ms) {
  if (GRAPH.unit) return `${ms.toLocaleString("en")} ${GRAPH.unit}`;
  return ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(1)} ms`;
}

/** @param {number} part @param {number} whole */
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** @param {number} oldMs @param {number} newMs @param {number} lengthRatio */
function formatChange(oldMs, newMs, lengthRatio) {
  const riseMs = newMs / lengthRatio - oldMs;
  const basis = lengthRatio === 1 ? "" : " per second";
  const change = oldMs ? (riseMs > 0 ? "+" : "") + formatShare(riseMs, oldMs) + basis : "new";
  return `${formatTime(oldMs)} → ${formatTime(newMs)} (${change})`;
}

/**
 * Text matches in any case; between slashes it is a regular expression.
 * @param {string} query @returns {(name: string) => boolean}
 */
function matcherFor(query) {
  if (/^\/.+\/$/s.test(query)) {
    const pattern = new RegExp(query.slice(1, -1));
    return (name) => pattern.test(name);
  }
  return (name) => name.toLowerCase().includes(query.toLowerCase());
}

class FlamePage {
  /** @param {Graph} graph */
  constructor(graph) {
    this.graph = graph;
    this.isDifference = graph.sides.length > 1;
    this.process = element("process", HTMLSelectElement);
    this.time = element("time", HTMLSelectElement);
    this.widths = element("side", HTMLSelectElement);
    this.invert = element("invert", HTMLInputElement);
    this.query = element("search", HTMLInputElement);
    this.reset = element("reset", HTMLButtonElement);
    this.scroller = element("scroller", HTMLElement);
    this.tooltip = element("tooltip", HTMLElement);
    this.flames = new FlameCanvas(graph, element("graph", HTMLCanvasElement));
    /** @type {boolean[] | null} */
    this.matches = null;
    this.fillControls();
    this.tree = new CallTree(graph, this.view);
    this.focus = this.tree.root;
    this.listen();
    this.zoom(this.tree.root);
  }

  /** @returns {View} */
  get view() {
    const process = Number(this.process.value);
    return { process, time: this.time.value, inverted: this.invert.checked };
  }

  get side() {
    return this.isDifference ? Number(this.widths.value) : 0;
  }

  fillControls() {
    const { graph } = this;
    document.title = graph.sides.map((side) => side.title).join(" → ");
    element("title", HTMLElement).textContent = document.title;
    const cpuSamples = graph.processes.map(() => 0);
    let hasWaits = false;
    graph.loadIsWait.forEach((isWait, load) => {
      const samples = graph.sides.reduce((sum, side) => sum + side.loadSamples[load], 0);
      if (isWait) hasWaits = true;
      else cpuSamples[graph.loadProcess[load]] += samples;
    });
    this.process.add(new Option("All processes", "-1"));
    for (const i of [...cpuSamples.keys()].sort((a, b) => cpuSamples[b] - cpuSamples[a])) {
      this.process.add(new Option(graph.processes[i], String(i)));
    }
    if (hasWaits && !cpuSamples.some(Boolean)) this.time.value = "wait";
    if (graph.isWall) this.time.value = "all";
    this.time.hidden = !hasWaits;
    this.widths.hidden = !this.isDifference;
    for (const [text, color] of this.isDifference ? differenceLegend() : categoryLegend(graph)) {
      const entry = element("legend", HTMLElement).appendChild(textElement("span", text));
      entry.style.borderColor = color;
    }
  }

  listen() {
    const { canvas } = this.flames;
    for (const control of [this.process, this.time, this.widths, this.invert]) {
      control.addEventListener("change", () => this.rebuild());
    }
    this.query.addEventListener("input", () => this.search());
    this.reset.addEventListener("click", () => this.zoom(this.tree.root));
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.zoom(this.focus)).observe(this.scroller);
    canvas.addEventListener("click", (event) => this.zoom(this.boxAt(event) ?? this.focus));
    canvas.addEventListener("mousemove", (event) => this.showTooltip(event));
    canvas.addEventListener("mouseleave", () => (this.tooltip.hidden = true));
    document.addEventListener("keydown", (event) => {
      if (event.target === this.query) return;
      if (event.key === "Escape") this.zoom(this.tree.root);
      if (event.key !== "/") return;
      event.preventDefault();
      this.query.focus();
    });
  }

  rebuild() {
    this.tree = new CallTree(this.graph, this.view);
    this.zoom(this.tree.root);
    this.search();
  }

  /** @param {Box} box */
  zoom(box) {
    this.focus = box;
    this.reset.disabled = box === this.tree.root;
    this.tooltip.hidden = true;
    this.flames.layOut(this.tree, box, this.side);
    element("extent", HTMLElement).style.height = `${this.flames.height}px`;
    element("status", HTMLElement).textContent =
      `${functionName(this.graph, box.func)}: ${this.describeTime(box)}`;
    this.draw();
  }

  search() {
    const { graph, tree, side } = this;
    let result = "";
    this.matches = null;
    try {
      if (this.query.value) {
        const isMatch = matcherFor(this.query.value);
        this.matches = graph.functionName.map((text) => isMatch(graph.texts[text]));
        result = `Matched: ${formatShare(tree.matchedMs(this.matches, side), tree.root.ms[side])}`;
      }
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      result = "Not a valid pattern";
    }
    element("matches", HTMLElement).textContent = result;
    this.draw();
  }

  draw() {
    const { scrollTop, clientHeight } = this.scroller;
    const height = Math.min(clientHeight, this.flames.height);
    this.flames.draw(scrollTop, height, this.matches);
  }

  /** @param {MouseEvent} event */
  boxAt(event) {
    return this.flames.boxAt(event.offsetX, event.offsetY + this.scroller.scrollTop);
  }

  /** @param {Box} box */
  describeTime(box) {
    if (this.isDifference) return formatChange(box.ms[0], box.ms[1], this.graph.lengthRatio);
    return `${formatTime(box.ms[0])} (${formatShare(box.ms[0], this.tree.root.ms[0])})`;
  }

  /** @param {Box} box */
  describe(box) {
    const { graph, tree } = this;
    const lines = [functionName(graph, box.func), this.describeTime(box)];
    if (box.func < 0) return lines;
    if (this.isDifference) {
      if (!graph.functionSignificant[box.func]) lines.push("No significant change");
    } else if (!tree.inverted) {
      lines.push(`Self: ${formatTime(tree.selfMs[0][box.nodes[0]])}`);
    }
    const library = graph.functionLibrary[box.func];
    return library < 0 ? lines : [...lines, graph.texts[library]];
  }

  /** @param {MouseEvent} event */
  showTooltip(event) {
    const { tooltip } = this;
    const box = this.boxAt(event);
    this.flames.canvas.style.cursor = box ? "pointer" : "";
    tooltip.hidden = !box;
    if (!box) return;
    tooltip.replaceChildren(...this.describe(box).map((line) => textElement("div", line)));
    // It is measured at the left edge, where nothing squeezes it.
    tooltip.style.left = "0";
    const left = Math.min(event.clientX + TOOLTIP_OFFSET, innerWidth - tooltip.offsetWidth - 1);
    const below = event.clientY + TOOLTIP_OFFSET;
    const above = event.clientY - TOOLTIP_OFFSET - tooltip.offsetHeight;
    const fitsBelow = below + tooltip.offsetHeight < innerHeight;
    tooltip.style.left = `${left}px`;
    tooltip.style.top = `${fitsBelow ? below : Math.max(0, above)}px`;
  }
}

new FlamePage(GRAPH);
