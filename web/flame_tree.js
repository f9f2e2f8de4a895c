// The call tree. Boxes are made only when they are drawn, so a view costs what it shows.
"use strict";

/**
 * What flame.c writes. Arrays with one prefix are the columns of one table; -1 means none.
 * A load is the samples of one process name that end in one node.
 * @typedef {object} Graph
 * @property {string[]} texts
 * @property {string[]} processes
 * @property {number[]} functionName
 * @property {number[]} functionLibrary
 * @property {number[]} functionCategory
 * @property {number[]} functionSignificant
 * @property {number[]} nodeParent always an earlier node
 * @property {number[]} nodeFunction
 * @property {number[]} loadProcess
 * @property {number[]} loadNode
 * @property {number[]} loadIsWait
 * @property {string} [unit] of a measure that is not time; it then stands in for milliseconds
 * @property {boolean} isWall whether CPU time and waiting were asked for together
 * @property {number} lengthRatio in a difference, an unchanged function's new time over its old
 * @property {{title: string, msPerSample: number, loadSamples: number[]}[]} sides old, then new
 */

/**
 * @typedef {object} View
 * @property {number} process or -1 for all
 * @property {string} time "cpu", "wait" or "all"
 * @property {boolean} inverted
 */

/**
 * A function as reached by one path from the root.
 * @typedef {object} Box
 * @property {number} func -1 for the root
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number[]} ms by side
 * @property {number[]} nodes the graph's nodes that it stands for
 * @property {number[]} leaves when inverted, where the samples of each of `nodes` end
 * @property {Box[] | null} children
 */

/* exported CallTree, functionName, functionCategory */

/** @type {(graph: Graph, func: number) => string} */
const functionName = (graph, func) => (func < 0 ? "all" : graph.texts[graph.functionName[func]]);

/** @type {(graph: Graph, func: number) => string} */
const functionCategory = (graph, func) =>
  func < 0 ? "" : graph.texts[graph.functionCategory[func]];

class CallTree {
  /** @param {Graph} graph @param {View} view */
  constructor(graph, view) {
    this.graph = graph;
    this.inverted = view.inverted;
    // Each array has a last element that stands for the parent of the outermost nodes.
    this.top = graph.nodeParent.length;
    this.selfMs = graph.sides.map((_, side) => this.countSelf(side, view));
    this.totalMs = this.selfMs.map((selfMs) => this.countTotal(selfMs));
    this.firstChild = new Int32Array(this.top + 1).fill(-1);
    this.nextSibling = new Int32Array(this.top).fill(-1);
    for (let node = 0; node < this.top; node++) {
      if (this.totalMs.some((ms) => ms[node] > 0)) {
        this.nextSibling[node] = this.firstChild[this.parentOf(node)];
        this.firstChild[this.parentOf(node)] = node;
      }
    }
    this.root = this.newBox(-1, null);
    this.root.ms = this.totalMs.map((ms) => ms[this.top]);
    this.root.nodes = [this.top];
  }

  /** @param {number} node */
  parentOf(node) {
    const parent = this.graph.nodeParent[node];
    return parent < 0 ? this.top : parent;
  }

  /** @param {number} side @param {View} view */
  countSelf(side, view) {
    const { graph } = this;
    const { loadSamples, msPerSample } = graph.sides[side];
    const ms = new Float64Array(this.top + 1);
    graph.loadNode.forEach((node, load) => {
      const time = graph.loadIsWait[load] ? "wait" : "cpu";
      const inProcess = view.process < 0 || view.process === graph.loadProcess[load];
      if (inProcess && (view.time === "all" || view.time === time)) {
        ms[node] += loadSamples[load] * msPerSample;
      }
    });
    return ms;
  }

  /** @param {Float64Array} selfMs */
  countTotal(selfMs) {
    const ms = selfMs.slice();
    for (let node = this.top - 1; node >= 0; node--) ms[this.parentOf(node)] += ms[node];
    return ms;
  }

  /** @param {number} func @param {Box | null} parent @returns {Box} */
  newBox(func, parent) {
    const depth = parent ? parent.depth + 1 : 0;
    const ms = this.graph.sides.map(() => 0);
    return { func, parent, depth, ms, nodes: [], leaves: [], children: null };
  }

  /** @param {Box} box @param {(node: number, leaf: number) => void} visit */
  forEachStep(box, visit) {
    if (!this.inverted) {
      for (let node = this.firstChild[box.nodes[0]]; node >= 0; node = this.nextSibling[node]) {
        visit(node, node);
      }
    } else if (box.parent) {
      box.nodes.forEach((node, i) => {
        if (this.parentOf(node) !== this.top) visit(this.parentOf(node), box.leaves[i]);
      });
    } else {
      for (let node = 0; node < this.top; node++) {
        if (this.selfMs.some((ms) => ms[node] > 0)) visit(node, node);
      }
    }
  }

  /** Callees, or callers when inverted, in order of name. @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    /** @type {Map<number, Box>} */
    const children = new Map();
    const weights = this.inverted ? this.selfMs : this.totalMs;
    this.forEachStep(box, (node, leaf) => {
      const func = this.graph.nodeFunction[node];
      const child = children.get(func) ?? this.newBox(func, box);
      children.set(func, child);
      child.nodes.push(node);
      child.leaves.push(leaf);
      weights.forEach((ms, side) => (child.ms[side] += ms[leaf]));
    });
    // In deep recursion, keeping every level's lists would take quadratic memory.
    if (this.inverted) box.nodes = box.leaves = [];
    box.children = [...children.values()].sort((a, b) =>
      functionName(this.graph, a.func) < functionName(this.graph, b.func) ? -1 : 1);
    return box.children;
  }

  /**
   * The time of the samples that pass through a matching function, each counted once.
   * @param {boolean[]} matches by function @param {number} side
   */
  matchedMs(matches, side) {
    const isInside = new Uint8Array(this.top + 1);
    let ms = 0;
    for (let node = 0; node < this.top; node++) {
      if (isInside[this.parentOf(node)] || matches[this.graph.nodeFunction[node]]) {
        isInside[node] = 1;
        ms += this.selfMs[side][node];
      }
    }
    return ms;
  }
}
