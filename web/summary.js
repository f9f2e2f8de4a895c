// The sentences that say what the page is showing.
"use strict";

/* exported describeSource, describeAnswer */

/** Where and when it was recorded, and whether it is all there. @param {Source} source */
function describeSource(source) {
  const length = formatLength(source.whole.to - source.whole.from);
  if (source instanceof StoreSource) {
    return `A store of ${length}, until ${source.clock.spell(source.whole.to).slice(0, 19)}`;
  }
  const side = source.data.raw.sides[source.data.raw.sides.length - 1];
  return [
    side.host,
    side.beginUnixMs && new WallClock().spell(side.beginUnixMs).slice(0, 19),
    side.hasTimes && length,
    side.trigger && `trigger: ${side.trigger}`,
    side.lostSamples && `${side.lostSamples.toLocaleString("en")} samples lost`,
    side.part && `a slice of a recording: ${side.part}`,
  ].filter(Boolean).join(" · ");
}

/** @param {Judge} judge */
function describeVerdict({ verdicts }) {
  if (!verdicts) {
    return ["Colours mark changes well beyond sampling noise. For verdicts, ",
      "use “plumbline open” or “plumbline report --diff”."];
  }
  return ["Verdict: ", make("b", verdicts.verdict, verdicts.verdict),
    `. Functions that changed: ${verdicts.slower} slower, ${verdicts.faster} faster.`];
}

/** @param {Answer} answer @param {View} view @param {Source} source */
function describeAnswer({ tallies, judge, measure }, view, source) {
  const sums = tallies.map((tally) => tally.sum);
  if (judge) {
    return [`${measure.title}: `, make("b", "", judge.describe(sums, measure.unit)), ". ",
      ...describeVerdict(judge)];
  }
  const [range] = source.rangesOf(view);
  const length = range.to - range.from;
  const missing = length - recordedMs(range, source.whole, source.gapsOf(view));
  const isPart = length < source.whole.to - source.whole.from;
  return [`${measure.title}: `, make("b", "", formatAmount(sums[0], measure.unit)),
    source.hasTimes ? ` in ${isPart ? "a slice of " : ""}${formatLength(length)}` : "",
    source.hasTimes && missing >= 1 ? `, of which ${formatLength(missing)} went unrecorded` : "",
    FILTER_KEYS.some((key) => view.has(key)) ? ", filtered" : ""];
}
