// A measure over time, by the values of an attribute, from samples that the page holds.
"use strict";

/* exported trendOf, recordedMs */

/**
 * @typedef {object} Trend
 * @property {number} from where its first step begins
 * @property {number} step in milliseconds
 * @property {string} measure
 * @property {Unit} unit
 * @property {number[]} recordedMs by step
 * @property {{value: string, amounts: number[]}[]} groups the largest first; "" is none
 * @property {number[]} rest all smaller groups together, or empty
 * @property {string[]} [keys] of all attributes in that time
 * @property {string[]} [measures] likewise
 */

const CHART_GROUPS = 7;

/**
 * How much of a range was recorded.
 * @param {Span} range @param {Span} whole @param {Span[]} gaps
 */
function recordedMs(range, whole, gaps) {
  /** @param {Span} span */
  const overlap = (span) =>
    Math.max(0, Math.min(span.to, range.to) - Math.max(span.from, range.from));
  return gaps.reduce((ms, gap) => ms - overlap(gap), overlap(whole));
}

/**
 * A sample of time is spread over the time that it stands for.
 * @param {Dataset} data @param {number} track @param {Float64Array} amounts by sample
 * @param {Trend} trend @param {number[]} steps
 */
function addTrack(data, track, amounts, trend, steps) {
  const stepNs = trend.step * NS_PER_MS;
  const fromNs = trend.from * NS_PER_MS;
  for (let sample = data.trackStart[track]; sample < data.trackStart[track + 1]; sample++) {
    const end = data.sampleTime[sample] - fromNs;
    if (!amounts[sample] || end < 0) continue;
    const start = trend.unit === "ms" ? end - amounts[sample] : end;
    const last = Math.floor(end / stepNs);
    if (start >= last * stepNs) {
      if (last < steps.length) steps[last] += amounts[sample];
      continue;
    }
    for (let i = Math.max(0, Math.floor(start / stepNs)); i <= last && i < steps.length; i++) {
      steps[i] += Math.min(end, (i + 1) * stepNs) - Math.max(start, i * stepNs);
    }
  }
}

/**
 * @param {Dataset} data @param {Float64Array} amounts by sample @param {Measure} measure
 * @param {Side} side @param {string} key @param {Span} span @param {number} step
 */
function trendOf(data, amounts, { name, unit }, side, key, span, step) {
  const from = Math.floor(span.from / step) * step;
  const zeros = () => new Array(Math.ceil((span.to - from) / step)).fill(0);
  const whole = { from: 0, to: side.lengthNs / NS_PER_MS };
  /** @type {Trend} */
  const trend = {
    from, step, measure: name, unit, groups: [], rest: [],
    recordedMs: zeros().map((_, i) =>
      recordedMs({ from: from + i * step, to: from + (i + 1) * step }, whole, side.gaps)),
  };
  const values = data.valuesOf(key);
  /** @type {Map<number, number>} */
  const sums = new Map();
  values.forEach((value, track) => {
    let sum = 0;
    for (let sample = data.trackStart[track]; sample < data.trackStart[track + 1]; sample++) {
      const end = data.sampleTime[sample];
      const start = unit === "ms" ? end - amounts[sample] : end;
      if (end >= from * NS_PER_MS && start < span.to * NS_PER_MS) sum += amounts[sample];
    }
    if (sum) sums.set(value, (sums.get(value) ?? 0) + sum);
  });
  const largest = [...sums].sort((a, b) => b[1] - a[1]).slice(0, CHART_GROUPS).map(([id]) => id);
  trend.groups = largest.map((value) => ({ value: data.text(value), amounts: zeros() }));
  trend.rest = sums.size > largest.length ? zeros() : [];
  values.forEach((value, track) => {
    const steps = trend.groups[largest.indexOf(value)]?.amounts ?? trend.rest;
    if (sums.has(value)) addTrack(data, track, amounts, trend, steps);
  });
  return trend;
}
