// The tree of stacks, and what the switches that hide frames make of it.
"use strict";

/* exported Stacks, ROOT */

/** The node above the outermost frames, whose function is -1. */
const ROOT = 0;

/** Each node is followed by its descendants. Two nodes may have one parent and one frame. */
class Stacks {
  /**
   * @param {Data} raw @param {Int32Array} parent @param {Int32Array} frame
   * @param {ArrayLike<number>} sampleNode
   */
  constructor(raw, parent, frame, sampleNode) {
    const count = parent.length;
    const [func, end] = [new Int32Array(count), new Int32Array(count)];
    for (let node = count - 1; node > ROOT; node--) {
      func[node] = raw.frameFunction[frame[node]];
      end[node] ||= node + 1;
      end[parent[node]] ||= end[node];
    }
    func[ROOT] = -1;
    end[ROOT] = count;
    this.raw = raw;
    this.count = count;
    this.parent = parent;
    this.frame = frame;
    this.func = func;
    /** The node after each one's last descendant. */
    this.end = end;
    this.sampleNode = sampleNode;
  }

  /** @param {Data} raw */
  static read(raw) {
    const count = raw.nodeFrame.length + 1;
    const [parent, frame] = [new Int32Array(count), new Int32Array(count)];
    frame.set(raw.nodeFrame, 1);
    for (let node = 1; node < count; node++) parent[node] = node - raw.nodeParentOffset[node - 1];
    return new Stacks(raw, parent, frame, raw.sampleNode);
  }

  /**
   * Makes another tree, in which `place` finds or adds the node for each of this one's.
   * @param {(node: number, moved: Int32Array, add: (parent: number) => number) => number} place
   */
  rebuilt(place) {
    const [parents, frames] = [[ROOT], [0]];
    const moved = new Int32Array(this.count);
    let node = 1;
    /** @param {number} parent */
    const add = (parent) => {
      frames.push(this.frame[node]);
      return parents.push(parent) - 1;
    };
    for (; node < this.count; node++) moved[node] = place(node, moved, add);
    const [sizes, places, nextFree, parent, frame] =
      [1, 0, 1, 0, 0].map((first) => new Int32Array(parents.length).fill(first));
    for (let row = parents.length - 1; row > ROOT; row--) sizes[parents[row]] += sizes[row];
    for (let row = 1; row < parents.length; row++) {
      places[row] = nextFree[parents[row]];
      nextFree[parents[row]] += sizes[row];
      nextFree[row] = places[row] + 1;
      parent[places[row]] = places[parents[row]];
      frame[places[row]] = frames[row];
    }
    return new Stacks(this.raw, parent, frame,
      Int32Array.from(this.sampleNode).map((old) => places[moved[old]]));
  }

  /** As user/profile/inlines.c does. @param {boolean[]} isLabel by function */
  withoutInlines(isLabel) {
    const { parent, frame, func, raw } = this;
    return this.rebuilt((node, moved, add) => {
      const above = parent[node];
      const isFolded = raw.frameIsInlined[frame[node]] && above !== ROOT &&
        !(isLabel[func[above]] && moved[above] !== moved[parent[above]]);
      return isFolded ? moved[above] : add(moved[above]);
    });
  }

  /** As user/profile/scripts.c does. @param {boolean[]} isLabel by function */
  withScriptsOnly(isLabel) {
    const { parent, func, raw } = this;
    // What each node becomes where a script's frame is still to come.
    const asCaller = new Int32Array(this.count);
    return this.rebuilt((node, moved, add) => {
      const isScript = raw.functionIsScript[func[node]];
      const caller = asCaller[parent[node]];
      asCaller[node] = isScript || isLabel[func[node]] ? add(caller) : caller;
      return isScript ? asCaller[node] : add(moved[parent[node]]);
    });
  }
}
