// All that the person has chosen, which lives in the address's fragment and nowhere else.
// docs/page.md lists the keys.
"use strict";

/* exported View, FILTER_KEYS, QUESTION_KEYS */

/** @typedef {{from: number, to: number}} Span */
/** @typedef {Record<string, string | string[] | boolean>} Changes An empty value removes a key. */
/** @typedef {(changes: Changes, replaces?: boolean) => void} Navigate */

const FILTER_KEYS = ["where", "process", "thread", "marker"];
/** The keys on which figures depend. */
const QUESTION_KEYS = [...FILTER_KEYS, "measure", "from", "to", "old-from", "old-to", "no-inlines",
  "scripts-only", "threshold", "absolute"];

class View {
  /** @param {string} fragment @param {Clock} clock */
  constructor(fragment, clock) {
    this.parameters = new URLSearchParams(fragment);
    this.clock = clock;
  }

  /** @param {string} key */
  get(key) {
    return this.parameters.get(key) ?? "";
  }

  /** @param {string} key */
  all(key) {
    return this.parameters.getAll(key);
  }

  /** @param {string} key */
  has(key) {
    return this.parameters.has(key);
  }

  /** A text that changes whenever one of these keys does. @param {string[]} keys */
  stamp(keys) {
    return JSON.stringify(keys.map((key) => this.all(key)));
  }

  /** @param {Changes} changes */
  fragmentWith(changes) {
    const parameters = new URLSearchParams(this.parameters);
    for (const [key, value] of Object.entries(changes)) {
      parameters.delete(key);
      for (const each of [value].flat()) {
        if (each) parameters.append(key, each === true ? "1" : each);
      }
    }
    return parameters.toString().replace(/%3A|%3D|%2F|%40/g, decodeURIComponent);
  }

  /** @param {string} key @param {number} otherwise */
  time(key, otherwise) {
    const ms = this.has(key) ? this.clock.parse(this.get(key)) : otherwise;
    if (Number.isNaN(new Date(ms).getTime())) {
      throw new Error(`“${this.get(key)}” is not a time. Write it like ${this.clock.example}.`);
    }
    return ms;
  }

  /** @param {string} prefix "", "old-" or "chart-" @param {Span} otherwise @returns {Span} */
  span(prefix, otherwise) {
    const from = this.time(`${prefix}from`, otherwise.from);
    const to = this.time(`${prefix}to`, otherwise.to);
    if (to <= from) throw new Error("The range is empty: it must end later than it starts.");
    return { from, to };
  }

  /** @param {string} prefix @param {Span | null} span */
  spanChanges(prefix, span) {
    return {
      [`${prefix}from`]: span ? this.clock.spellForAddress(span.from) : "",
      [`${prefix}to`]: span ? this.clock.spellForAddress(span.to) : "",
    };
  }

  get comparesRanges() {
    return this.has("old-from") || this.has("old-to");
  }

  /** The smallest relative change that matters, as `report --threshold` takes it. */
  get threshold() {
    const percent = Number(this.get("threshold").replace("%", "") || 5);
    if (!(percent >= 0 && percent <= 100)) throw new Error("The threshold is from 0 to 100%.");
    return percent / 100;
  }
}
