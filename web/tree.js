// The call tree, from the roots or from the leaves. A box is made only when it is to be drawn.
"use strict";

/* exported zoomedTree, pathTo */

/**
 * A function as reached by one path.
 * @typedef {object} Box
 * @property {number} func -1 for the root
 * @property {Box | null} parent
 * @property {number} depth
 * @property {number[]} amounts by side
 * @property {number[]} nodes those that it stands for; if inverted, the bounds of its leaves
 * @property {Box[] | null} children
 */

/** @typedef {CallTree | InvertedTree} Tree */

/** @param {number} func @param {Box | null} parent @param {number} sideCount @returns {Box} */
const newBox = (func, parent, sideCount) => ({
  func, parent, depth: parent ? parent.depth + 1 : 0, amounts: sideCount > 1 ? [0, 0] : [0],
  nodes: [], children: null,
});

class CallTree {
  /** @param {Dataset} data @param {Stacks} stacks @param {Float64Array[]} sums by side */
  constructor(data, stacks, sums) {
    this.data = data;
    this.stacks = stacks;
    this.sums = sums;
    this.root = newBox(-1, null, sums.length);
    this.root.amounts = sums.map((before) => before[stacks.count]);
    this.root.nodes = [ROOT];
  }

  /** Callees, in order of name. @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    const { data, sums } = this;
    const { end, func } = this.stacks;
    const [first, last] = [sums[0], sums[sums.length - 1]];
    /** @type {Map<number, Box>} */
    const children = new Map();
    for (const above of box.nodes) {
      for (let node = above + 1; node < end[above]; node = end[node]) {
        const [old, now] = [first[end[node]] - first[node], last[end[node]] - last[node]];
        if (!old && !now) continue;
        let child = children.get(func[node]);
        if (!child) children.set(func[node], child = newBox(func[node], box, sums.length));
        child.nodes.push(node);
        child.amounts[0] += old;
        if (sums.length > 1) child.amounts[1] += now;
      }
    }
    box.children = [...children.values()].sort((a, b) =>
      (data.name(a.func) < data.name(b.func) ? -1 : 1));
    return box.children;
  }

  /** @param {Box} box @param {number} side */
  selfOf(box, side) {
    const before = this.sums[side];
    return box.nodes.reduce((sum, node) => sum + (before[node + 1] - before[node]), 0);
  }

  /** Marks the nodes in which the box's samples end. @param {Box} box */
  covered(box) {
    const marks = new Uint8Array(this.stacks.count);
    for (const node of box.nodes) marks.fill(1, node, this.stacks.end[node]);
    return marks;
  }
}

/** The leaves are kept in one array, sorted ever further, so that a box's lie together. */
class InvertedTree {
  /** @param {Dataset} data @param {Stacks} stacks @param {Float64Array[]} sums by side */
  constructor(data, stacks, sums) {
    const [first, last] = [sums[0], sums[sums.length - 1]];
    const leaves = [];
    for (let node = 1; node < stacks.count; node++) {
      if (first[node + 1] !== first[node] || last[node + 1] !== last[node]) leaves.push(node);
    }
    this.data = data;
    this.stacks = stacks;
    this.sums = sums;
    this.leaves = Int32Array.from(leaves);
    /** Beside each leaf, the node at which its path goes on. */
    this.next = this.leaves.slice();
    this.root = newBox(-1, null, sums.length);
    this.root.amounts = sums.map((before) => before[stacks.count]);
    this.root.nodes = [0, leaves.length];
  }

  /** Callers, the hottest first. @param {Box} box */
  childrenOf(box) {
    if (box.children) return box.children;
    const { sums } = this;
    const { func, parent } = this.stacks;
    const [start, stop] = box.nodes;
    const [leaves, next] = [this.leaves.slice(start, stop), this.next.slice(start, stop)];
    /** @type {Map<number, Box>} */
    const children = new Map();
    const owners = Array.from(next, (node, i) => {
      let child = children.get(func[node]);
      if (!child) children.set(func[node], child = newBox(func[node], box, sums.length));
      child.nodes[1] = (child.nodes[1] ?? 0) + 1;
      for (let side = 0; side < sums.length; side++) {
        child.amounts[side] += sums[side][leaves[i] + 1] - sums[side][leaves[i]];
      }
      return child;
    });
    let place = start;
    for (const child of children.values()) {
      const count = child.nodes[1];
      child.nodes = [place, place];
      place += count;
    }
    owners.forEach((child, i) => {
      this.leaves[child.nodes[1]] = leaves[i];
      this.next[child.nodes[1]++] = parent[next[i]];
    });
    children.delete(func[ROOT]);
    box.children = [...children.values()].sort((a, b) =>
      Math.max(...b.amounts) - Math.max(...a.amounts));
    return box.children;
  }

  /** Marks the nodes in which the box's samples end. @param {Box} box */
  covered(box) {
    const marks = new Uint8Array(this.stacks.count);
    for (const leaf of this.leaves.subarray(...box.nodes)) marks[leaf] = 1;
    return marks;
  }
}

/** The box at the end of a path, or the last on it that exists. @param {Tree} tree
 * @param {string[]} path */
function follow(tree, path) {
  let box = tree.root;
  for (const key of path) {
    const meant = tree.data.functionsOf(key);
    const child = tree.childrenOf(box).find((each) => meant.includes(each.func));
    if (!child) break;
    box = child;
  }
  return box;
}

/** @param {Dataset} data @param {Box} box */
function pathTo(data, box) {
  const path = [];
  for (let each = box; each.parent; each = each.parent) path.push(data.keyOf(each.func));
  return path.reverse();
}

/**
 * A zoom chooses samples: `zoom` those that begin with a path, and `leaves` those that end with
 * one. The tree's own kind is its focus, and the other limits it, so both outlast an inversion.
 * @param {Tally[]} tallies by side @param {View} view
 */
function zoomedTree(tallies, view) {
  const { data, stacks } = tallies[0];
  const kinds = [{ Kind: CallTree, key: "zoom" }, { Kind: InvertedTree, key: "leaves" }];
  const [own, other] = view.has("invert") ? kinds.reverse() : kinds;
  let sums = tallies.map((tally) => tally.before);
  let isReached = true;
  if (view.has(other.key)) {
    const limiter = new other.Kind(data, stacks, sums);
    const limit = follow(limiter, view.all(other.key));
    const covered = limiter.covered(limit);
    isReached = limit.depth === view.all(other.key).length;
    sums = sums.map((before) => sumsBefore(before.map((sum, late) =>
      (covered[late - 1] ? sum - before[late - 1] : 0))));
  }
  const tree = new own.Kind(data, stacks, sums);
  return {
    tree,
    key: own.key,
    /** @param {View} later one that differs only in the tree's own kind of zoom */
    focusOf(later) {
      const box = follow(tree, later.all(own.key));
      return { box, isReached: isReached && box.depth === later.all(own.key).length };
    },
  };
}
