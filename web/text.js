// Amounts and times as a person reads and types them.
"use strict";

/* exported formatAmount, formatShare, formatChange, formatLength, roundStep, NS_PER_MS, HOUR,
   OffsetClock, WallClock */

/** @typedef {"ms" | "bytes" | "count"} Unit Amounts of time are held in nanoseconds. */

const NS_PER_MS = 1e6;
const [SECOND, MINUTE, HOUR, DAY] = [1e3, 6e4, 36e5, 864e5];
const LENGTH_UNITS = new Map([["d", DAY], ["h", HOUR], ["m", MINUTE], ["s", SECOND], ["ms", 1]]);
const ROUND_STEPS = [
  1, 2, 5, 10, 20, 50, 100, 200, 500,
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12, 24].map((count) => count * HOUR),
];

/** @param {number} amount @param {Unit} unit */
function formatAmount(amount, unit) {
  if (unit === "count") return Math.round(amount).toLocaleString("en");
  if (unit === "bytes") {
    const power = Math.min(4, Math.floor(Math.log2(Math.max(amount, 1)) / 10));
    return `${(amount / 1024 ** power).toFixed(power && 1)} ${
      ["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
  }
  const ms = amount / NS_PER_MS;
  if (ms >= 10 * HOUR) return `${(ms / HOUR).toFixed(2)} h`;
  return ms >= SECOND ? `${(ms / SECOND).toFixed(2)} s` : `${ms.toFixed(1)} ms`;
}

/** @param {number} part @param {number} whole */
const formatShare = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;

/** @param {number} before @param {number} after */
function formatChange(before, after) {
  if (!before && after) return "new";
  return (after > before ? "+" : "") + formatShare(after - before, before);
}

/** @param {number} ms */
function formatLength(ms) {
  const [name, size] = [...LENGTH_UNITS].find(([, each]) => ms >= 2 * each) ?? ["ms", 1];
  return `${Number((ms / size).toPrecision(4))} ${name === "m" ? "min" : name}`;
}

/** The milliseconds of a text such as "1.5s", or NaN. @param {string} text */
function parseLength(text) {
  const [, count, unit] = /^(\d*\.?\d+) *(d|h|ms|m|s|)(?:in)?$/i.exec(text.trim()) ?? [];
  return Math.round(Number(count) * (LENGTH_UNITS.get(unit?.toLowerCase()) ?? SECOND));
}

/** The shortest round time that is at least this long. @param {number} ms */
const roundStep = (ms) => ROUND_STEPS.find((step) => step >= ms) ?? Math.ceil(ms / DAY) * DAY;

/** @typedef {OffsetClock | WallClock} Clock Its times are whole milliseconds. */

/** A file's times count from its start. */
class OffsetClock {
  example = "1.5s";

  /** @param {string} text */
  parse(text) {
    return parseLength(text);
  }

  /** @param {number} ms */
  spell(ms) {
    return `${ms / SECOND}s`;
  }

  /** @param {number} ms */
  spellForAddress(ms) {
    return this.spell(ms);
  }

  /** @param {number} ms */
  label(ms) {
    return `${ms / SECOND} s`;
  }

  /** @param {number} ms @param {number} step */
  firstTick(ms, step) {
    return Math.ceil(ms / step) * step;
  }
}

/** A store's times are dates. People see local time; an address holds UTC, to be shared. */
class WallClock {
  example = "2026-01-31 03:12 or -15m";

  /** @param {number} ms */
  zoneMs(ms) {
    return -new Date(ms).getTimezoneOffset() * MINUTE;
  }

  /** @param {string} typed */
  parse(typed) {
    const text = typed.trim().toUpperCase();
    if (text === "NOW") return Date.now();
    if (text.startsWith("-")) return Date.now() - parseLength(text.slice(1));
    if (!/^\d{4}-\d\d-\d\d([ T]\d\d:|$)/.test(text)) return NaN;
    return Date.parse(text.length > 10 ? text.replace(" ", "T") : `${text}T00:00`);
  }

  /** @param {number} ms */
  spell(ms) {
    return this.spellForAddress(ms + this.zoneMs(ms)).replace("T", " ").slice(0, -1);
  }

  /** @param {number} ms */
  spellForAddress(ms) {
    return new Date(ms).toISOString().replace(".000", "");
  }

  /** @param {number} ms */
  label(ms) {
    const time = this.spell(ms).slice(11).replace(/^(..:..):00$/, "$1");
    if (time !== "00:00") return time;
    return new Date(ms).toLocaleDateString("en", { month: "short", day: "numeric" });
  }

  /** @param {number} ms @param {number} step */
  firstTick(ms, step) {
    return Math.ceil((ms + this.zoneMs(ms)) / step) * step - this.zoneMs(ms);
  }
}
