// How much of each sample a view keeps, by the rules of user/profile/filter.c and conditions.c.
"use strict";

/* exported keptAmounts */

const GLOB_PART = /\\(.)|\[([!^]?)(\]?[^\]]*)\]|(.)/gs;

/** @param {string} text */
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** As fnmatch(3), but a name also matches itself. @param {string} glob @param {string} tail */
function globMatcher(glob, tail = "") {
  const pattern = glob.replace(GLOB_PART, (_, escaped, not, set, plain) => {
    if (set !== undefined) return `[${not && "^"}${set.replace(/[\]\\]/g, "\\$&")}]`;
    return plain === "*" ? ".*" : plain === "?" ? "." : literally(escaped ?? plain);
  });
  try {
    const expression = new RegExp(`^${pattern}${tail}$`, "s");
    return (/** @type {string} */ text) => text === glob || expression.test(text);
  } catch {
    return (/** @type {string} */ text) => text === glob;
  }
}

/** @param {string} path */
const bareCgroup = (path) => path.replace(/^(\/sys\/fs\/cgroup)?\/*|\/$/g, "");

/** @param {string} key @param {string} glob @returns {(value: string) => boolean} */
function attributeMatcher(key, glob) {
  if (!glob) return (value) => !value;
  if (key === "cgroup") {
    const matches = globMatcher(bareCgroup(glob).replaceAll("\\", "\\\\"), "(/.*)?");
    return (value) => value !== "" && (!bareCgroup(glob) || matches(bareCgroup(value)));
  }
  const matches = globMatcher(glob);
  return (value) => value !== "" && (matches(value) ||
    (key === "container" && (value.startsWith(glob) || glob.startsWith(value))));
}

/** Conditions on one key are alternatives. @param {string[]} conditions each KEY=GLOB */
function matchersByKey(conditions) {
  /** @type {Map<string, ((value: string) => boolean)[]>} */
  const byKey = new Map();
  for (const condition of conditions) {
    const [, key, glob] = /^([^=]*[^=! ])=(.*)$/s.exec(condition) ?? [];
    if (!key) throw new Error(`“${condition}” is not KEY=GLOB, as in service=billing.`);
    byKey.set(key, [...byKey.get(key) ?? [], attributeMatcher(key, glob)]);
  }
  return byKey;
}

/** @param {Dataset} data @param {View} view @param {number} side */
function passingTracks(data, view, side) {
  const { raw } = data;
  const passes = raw.trackSide.map((each) => each === side);
  for (const [key, matchers] of matchersByKey(view.all("where"))) {
    data.valuesOf(key).forEach((value, track) => {
      passes[track] &&= matchers.some((matches) => matches(data.text(value)));
    });
  }
  for (const [key, ids] of Object.entries({ process: raw.threadPid, thread: raw.threadTid })) {
    if (!view.has(key)) continue;
    const wanted = view.all(key).flatMap((text) => (/^[\d., ]+$/.test(text) ?
      text.split(/[, ]+/) : text));
    const matchers = wanted.map((glob) => globMatcher(glob));
    data.valuesOf(key).forEach((name, track) => {
      const id = data.text(ids[raw.trackThread[track]]);
      passes[track] &&= wanted.includes(id) || wanted.includes(id.split(".")[0]) ||
        matchers.some((matches) => matches(data.text(name)));
    });
  }
  return passes;
}

/**
 * By thread, the times in `range` that the matching markers cover, in order and apart.
 * @param {Dataset} data @param {string} pattern @param {Set<number>} threads @param {Span} range
 */
function markedSpans(data, pattern, threads, range) {
  const { raw } = data;
  const [, glob, rank] = /^(.*?)(?:#(\d+))?$/s.exec(pattern) ?? [];
  const matches = globMatcher(glob);
  let found = raw.markerThread.flatMap((thread, i) => {
    const name = data.text(raw.markerName[i]);
    const from = Math.max(raw.markerStart[i], range.from);
    const to = Math.min(raw.markerEnd[i], range.to);
    const isMatch = matches(name) ||
      (glob.includes("=") && matches(`${name}=${data.text(raw.markerText[i])}`));
    return isMatch && threads.has(thread) && from < to ? [{ thread, from, to }] : [];
  });
  if (rank) {
    found.sort((a, b) => b.to - b.from - (a.to - a.from));
    found = found.filter((_, i) => i + 1 === Number(rank));
  }
  /** @type {Map<number, Span[]>} */
  const byThread = new Map();
  for (const span of found.sort((a, b) => a.from - b.from)) {
    const spans = byThread.get(span.thread) ?? [];
    const last = spans.at(-1);
    byThread.set(span.thread, spans);
    if (last && span.from <= last.to) last.to = Math.max(last.to, span.to);
    else spans.push(span);
  }
  return byThread;
}

/**
 * A sample of N intervals stands for N instants, of which its own time is the last.
 * @param {number} time @param {number} value @param {number} from @param {number} interval
 *   Infinity for a sample that is not of time
 */
const valueFrom = (time, value, from, interval) =>
  (time < from ? 0 : time - from >= value || interval === Infinity ? value :
    Math.min(value, (Math.floor((time - from) / interval) + 1) * interval));

/**
 * @param {Dataset} data @param {number} track @param {Span[]} spans @param {number} interval
 * @param {Float64Array} amounts
 */
function cutTrack(data, track, spans, interval, amounts) {
  const { sampleValue, trackStep } = data.raw;
  let begun = 0;
  for (let sample = data.trackStart[track]; sample < data.trackStart[track + 1]; sample++) {
    const [time, value] = [data.sampleTime[sample], sampleValue[sample] * trackStep[track]];
    while (begun < spans.length && spans[begun].from <= time) begun++;
    for (let i = begun - 1; i >= 0; i--) {
      const later = valueFrom(time, value, spans[i].to, interval);
      if (later === value) break;
      amounts[sample] += valueFrom(time, value, spans[i].from, interval) - later;
    }
  }
}

/**
 * By sample, the amount of the measure that passes the view's filters.
 * @param {Dataset} data @param {View} view @param {Measure} measure @param {number} side
 * @param {Span | null} range in milliseconds from the side's start
 */
function keptAmounts(data, view, measure, side, range) {
  const { raw } = data;
  const { lengthNs, intervalNs } = raw.sides[side];
  const amounts = new Float64Array(raw.sampleNode.length);
  const passes = passingTracks(data, view, side);
  const whole = {
    from: range && range.from > 0 ? range.from * NS_PER_MS : -Infinity,
    to: range && range.to * NS_PER_MS < lengthNs ? range.to * NS_PER_MS : Infinity,
  };
  if (whole.from >= lengthNs) return amounts;
  const marked = view.has("marker") && markedSpans(
    data, view.get("marker"), new Set(raw.trackThread.filter((_, track) => passes[track])), whole);
  raw.trackThread.forEach((thread, track) => {
    if (!passes[track] || !measure.series.includes(data.text(raw.trackSeries[track]))) return;
    cutTrack(data, track, marked ? marked.get(thread) ?? [] : [whole],
      measure.unit === "ms" ? intervalNs : Infinity, amounts);
  });
  let end = marked ? 0 : whole.to;
  if (marked) marked.forEach((spans) => (end = Math.max(end, spans[spans.length - 1].to)));
  raw.freedSample.forEach((sample, i) => {
    if (raw.freedTime[i] < end) amounts[sample] = 0;
  });
  return amounts;
}
