// Where figures come from: the samples in the page, or the server behind it (user/serve/page.c).
"use strict";

/* exported FileSource, StoreSource, askServer */

/**
 * @typedef {object} Server
 * @property {string} viewer the Firefox Profiler's address
 * @property {boolean} hasCodeViews whether it serves that viewer's source and assembly views
 */

/** @typedef {Span & {cause: string}} Trigger */
/** @typedef {Span & {title: string, gaps: Span[], triggers: Trigger[]}} Store */

/**
 * @typedef {object} Answer
 * @property {Dataset} data
 * @property {Measure} measure
 * @property {Tally[]} tallies one, or the old and the new
 * @property {Judge | null} judge
 * @property {string | null} [warning] the server's, such as of a window that it could not read
 */

/** @typedef {FileSource | StoreSource} Source */

/** @param {string} question @param {string[][]} flags @param {AbortSignal} [signal] */
async function askServer(question, flags, signal) {
  // Unlike a relative address, this has none of the password that the page's own may have.
  const address = `${location.origin}${location.pathname}${question}?${new URLSearchParams(flags)}`;
  const response = await fetch(address, { method: "POST", signal }).catch(() => {
    throw new Error("The server did not answer. Is it still running?");
  });
  if (response.ok) return response;
  const reason = (await response.text()).trim() || `status ${response.status}`;
  throw new Error(`This cannot be shown: ${reason}.`);
}

/** What FileSource and StoreSource share. */
class BaseSource {
  /** @param {Server | null} server @param {Clock} clock @param {Span} whole */
  constructor(server, clock, whole) {
    this.server = server;
    this.clock = clock;
    this.whole = whole;
    /** The range until one is chosen. */
    this.usual = whole;
  }

  /** The old one, if ranges are compared, and the chosen one. @param {View} view */
  rangesOf(view) {
    const range = view.span("", this.usual);
    return view.comparesRanges ? [view.span("old-", this.whole), range] : [range];
  }

  /** The flags that choose the view's ranges. @param {View} view */
  rangeFlags(view) {
    const ranges = this.rangesOf(view);
    const isWhole = this.usual === this.whole && !view.has("from") && !view.has("to");
    return Object.entries({ ...isWhole ? {} : view.spanChanges("", ranges[ranges.length - 1]),
      ...view.comparesRanges ? view.spanChanges("old-", ranges[0]) : {} });
  }

  /**
   * @param {string} question @param {View} view @param {string[][]} flags beside the view's filters
   * @param {AbortSignal} [signal]
   */
  ask(question, view, flags, signal) {
    const keys = [...QUESTION_KEYS.filter((key) => !/^(old-)?(from|to)$/.test(key)), "group-by"];
    return askServer(question, [...flags,
      ...keys.flatMap((key) => view.all(key).map((value) => [key, value]))], signal);
  }

  /** The chosen range as a file. @param {View} view @param {string} extension */
  export(view, extension) {
    return this.ask("export", view, [...this.rangeFlags(view), ["format", extension]]);
  }

  /**
   * The server applies the filters, and judges a comparison.
   * @param {View} view @param {AbortSignal} signal @returns {Promise<Answer>}
   */
  async servedAnswer(view, signal) {
    const response = await this.ask("data", view, this.rangeFlags(view), signal);
    const data = new Dataset((await response.json()).data);
    const plain = new View("", this.clock);
    const measure = data.measureOf(plain);
    const tallies = data.raw.sides.map((_, side) =>
      new Tally(data, data.stacksOf(plain), keptAmounts(data, plain, measure, side, null)));
    const verdicts = data.raw.comparison;
    const judge = verdicts && new Judge(tallies, verdicts.lengthRatio, view.threshold, verdicts);
    return { data, measure, tallies, judge: judge ?? null,
      warning: response.headers.get("Plumbline-Warning") };
  }

  /**
   * A source file's text.
   * @param {Dataset} data @param {View} view @param {number} file
   */
  async textOf(data, view, file) {
    const embedded = data.raw.sources.find((source) => source.file === file);
    if (embedded) return { text: embedded.content, warning: null };
    if (!this.server) throw new Error("For the source's text, use “plumbline open --page”.");
    const response =
      await this.ask("source", view, [...this.rangeFlags(view), ["file", data.text(file)]]);
    return { text: await response.text(), warning: response.headers.get("Plumbline-Warning") };
  }
}

class FileSource extends BaseSource {
  /** @param {Server | null} server @param {Dataset} data */
  constructor(server, data) {
    const { sides } = data.raw;
    const to = Math.ceil(Math.max(1, ...sides.map((side) => side.lengthNs / NS_PER_MS)));
    super(server, new OffsetClock(), { from: 0, to });
    this.data = data;
    this.title = sides.map((side) => side.title).join(" → ");
    this.hasTimes = sides.every((side) => side.hasTimes);
    this.comparesFiles = sides.length > 1;
    /** @type {Trigger[]} */
    this.triggers = [];
  }

  /** The side that the chart shows. @param {View} view */
  sideOf(view) {
    return this.comparesFiles && view.get("side") !== "old" ? 1 : 0;
  }

  /** @param {View} view */
  gapsOf(view) {
    return this.data.raw.sides[this.sideOf(view)].gaps;
  }

  /** @param {View} view @param {AbortSignal} signal @returns {Promise<Answer>} */
  async answer(view, signal) {
    const { data } = this;
    const saved = data.raw.comparison;
    const measure = data.measureOf(view);
    const ranges = this.rangesOf(view);
    const isAsSaved = measure.name === data.raw.measure &&
      !QUESTION_KEYS.some((key) => key !== "measure" && view.has(key));
    if (!this.hasTimes && ["from", "to", "old-from", "old-to"].some((key) => view.has(key))) {
      throw new Error("This profile does not say when its samples were taken.");
    }
    if (saved && view.comparesRanges) throw new Error("This page compares files, not ranges.");
    if (this.server && (saved ? !isAsSaved : view.comparesRanges)) {
      return this.servedAnswer(view, signal);
    }
    const tallies = (saved ? [ranges[0], ranges[0]] : ranges).map((range, i) => new Tally(
      data, data.stacksOf(view), keptAmounts(data, view, measure, saved ? i : 0, range)));
    if (tallies.length === 1) return { data, measure, tallies, judge: null };
    const isCut = view.has("from") || view.has("to");
    const [oldMs, newMs] = ranges.map((range) => recordedMs(range, this.whole, this.gapsOf(view)));
    const ratio = saved ? (isCut ? 1 : saved.lengthRatio) : newMs / oldMs;
    const threshold = saved && !view.has("threshold") ? saved.threshold : view.threshold;
    const judge = new Judge(tallies, view.has("absolute") || !(ratio > 0 && ratio < Infinity) ?
      1 : ratio, threshold, isAsSaved ? saved : undefined);
    return { data, measure, tallies, judge };
  }

  /** @param {View} view @param {string} key @param {Span} span @param {number} stepCount */
  async trend(view, key, span, stepCount) {
    const { data } = this;
    const measure = data.measureOf(view);
    const side = this.sideOf(view);
    // A step that holds only a sample or two would show nothing but chance.
    const step = roundStep(Math.max((span.to - span.from) / stepCount,
      (2 * data.raw.sides[side].intervalNs) / NS_PER_MS));
    const amounts = keptAmounts(data, view, measure, side, null);
    return trendOf(data, amounts, measure, data.raw.sides[side], key, span, step);
  }
}

class StoreSource extends BaseSource {
  hasTimes = true;
  comparesFiles = false;

  /** @param {Server} server @param {Store} store */
  constructor(server, store) {
    super(server, new WallClock(), { from: store.from, to: store.to });
    this.usual = { from: Math.max(store.from, store.to - HOUR), to: store.to };
    this.title = store.title;
    this.gaps = store.gaps;
    this.triggers = store.triggers;
  }

  gapsOf() {
    return this.gaps;
  }

  /** @param {View} view @param {AbortSignal} signal */
  answer(view, signal) {
    return this.servedAnswer(view, signal);
  }

  /**
   * @param {View} view @param {string} key @param {Span} span @param {number} stepCount
   * @param {AbortSignal} signal @returns {Promise<Trend>}
   */
  async trend(view, key, span, stepCount, signal) {
    const flags = [...Object.entries(view.spanChanges("", span)), ["steps", `${stepCount}`]];
    return (await this.ask("trend", view, flags, signal)).json();
  }
}
