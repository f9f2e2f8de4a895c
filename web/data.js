// A profile, or the two of a comparison, as user/format/page/ writes it.
"use strict";

/* exported Dataset */

/**
 * Arrays with one prefix are the columns of one table. A text is a place in `texts`; -1 means none.
 * A track is the samples of one thread that share a series and all their attributes.
 * @typedef {object} Data
 * @property {Side[]} sides the old one first
 * @property {Measure[]} measures
 * @property {string} measure the one to begin with
 * @property {Comparison} [comparison] what `report --diff` says of the two sides
 * @property {string[]} texts
 * @property {{file: number, content: string}[]} sources those that the profile embeds
 * @property {number[]} functionName
 * @property {number[]} functionLibrary
 * @property {number[]} functionFile
 * @property {number[]} functionKind the name of its category
 * @property {number[]} functionIsScript
 * @property {number[]} frameFunction
 * @property {number[]} frameFile
 * @property {number[]} frameLine
 * @property {number[]} frameIsInlined
 * @property {number[]} nodeFrame from node 1 on; each node is followed by its descendants
 * @property {number[]} nodeParentOffset
 * @property {number[]} threadPid a text, such as "100.1"
 * @property {number[]} threadTid
 * @property {number[]} trackSide
 * @property {number[]} trackThread
 * @property {number[]} trackSeries its name
 * @property {number[]} trackStep what each of its values is to be multiplied by
 * @property {number[]} trackLength
 * @property {number[]} trackRealSamples
 * @property {{key: string, trackValue: number[]}[]} attributes
 * @property {number[]} sampleDelay nanoseconds since the track's last one, or the side's start
 * @property {number[]} sampleNode
 * @property {number[]} sampleValue
 * @property {number[]} freedSample heap blocks, which are retained only until their `freedTime`
 * @property {number[]} freedTime nanoseconds
 * @property {number[]} markerThread of the program's own interval markers
 * @property {number[]} markerName
 * @property {number[]} markerText
 * @property {number[]} markerStart nanoseconds
 * @property {number[]} markerEnd
 */

/**
 * @typedef {object} Side
 * @property {string} title
 * @property {string | null} host
 * @property {string | null} part the filters that cut it out of a recording
 * @property {string | null} trigger
 * @property {number} beginUnixMs 0 if unknown
 * @property {number} lengthNs
 * @property {number} intervalNs
 * @property {boolean} hasTimes
 * @property {number} [lostSamples]
 * @property {Span[]} gaps
 */

/** @typedef {{name: string, title: string, unit: Unit, series: string[]}} Measure */

class Dataset {
  /** @param {Data} raw */
  constructor(raw) {
    this.raw = raw;
    this.trackStart = new Int32Array(raw.trackLength.length + 1);
    this.sampleTime = new Float64Array(raw.sampleNode.length);
    this.readTracks();
    this.isLabel = raw.functionKind.map((kind) => raw.texts[kind] === "Label");
    /** @type {Map<string, number[]>} */
    this.functionsByName = new Map();
    raw.functionName.forEach((text, func) => {
      const namesakes = this.functionsByName.get(raw.texts[text]) ?? [];
      this.functionsByName.set(raw.texts[text], namesakes);
      namesakes.push(func);
    });
    this.stacks = Stacks.read(raw);
    /** @type {Map<string, Stacks>} */
    this.stacksBySwitches = new Map();
  }

  readTracks() {
    const { trackStart, sampleTime } = this;
    const { trackLength, sampleDelay } = this.raw;
    for (let track = 0, sample = 0; track < trackLength.length; track++) {
      trackStart[track + 1] = sample + trackLength[track];
      for (let time = 0; sample < trackStart[track + 1]; sample++) {
        sampleTime[sample] = time += sampleDelay[sample];
      }
    }
  }

  /** @param {number} text */
  text(text) {
    return text < 0 ? "" : this.raw.texts[text];
  }

  /** @param {number} func */
  name(func) {
    return func < 0 ? "all" : this.text(this.raw.functionName[func]);
  }

  /** Of a script, its file's path. @param {number} func */
  library(func) {
    return func < 0 ? "" : this.text(this.raw.functionLibrary[func]);
  }

  /** @param {number} func */
  shortLibrary(func) {
    return this.library(func).split("/").slice(-2).join("/");
  }

  /** @param {number} func */
  kind(func) {
    return func < 0 ? "" : this.text(this.raw.functionKind[func]);
  }

  /** How an address names a function: with its library only if it must. @param {number} func */
  keyOf(func) {
    const isAlone = this.functionsByName.get(this.name(func))?.length === 1;
    return isAlone ? this.name(func) : `${this.name(func)}@${this.library(func)}`;
  }

  /** The functions that a key may mean. @param {string} key */
  functionsOf(key) {
    // Names and paths may have the sign too.
    return this.functionsByName.get(key) ?? [...key.matchAll(/@/g)].flatMap(({ index }) =>
      (this.functionsByName.get(key.slice(0, index)) ?? [])
        .filter((func) => this.library(func) === key.slice(index + 1)));
  }

  /** Each track's text for an attribute. @param {string} key */
  valuesOf(key) {
    const attribute = this.raw.attributes.find((each) => each.key === key);
    return attribute?.trackValue ?? this.raw.trackSide.map(() => -1);
  }

  /** @param {View} view */
  measureOf(view) {
    const { measures, measure } = this.raw;
    const name = view.get("measure").toLowerCase() || measure;
    const found = measures.find((each) => each.name.toLowerCase() === name.toLowerCase());
    if (found) return found;
    throw new Error(
      `“${name}” was not recorded. Choose from ${measures.map((each) => each.name).join(", ")}.`);
  }

  /** @param {View} view */
  stacksOf(view) {
    const stamp = view.stamp(["no-inlines", "scripts-only"]);
    let stacks = this.stacksBySwitches.get(stamp);
    if (stacks) return stacks;
    stacks = view.has("no-inlines") ? this.stacks.withoutInlines(this.isLabel) : this.stacks;
    if (view.has("scripts-only")) stacks = stacks.withScriptsOnly(this.isLabel);
    this.stacksBySwitches.set(stamp, stacks);
    return stacks;
  }
}
