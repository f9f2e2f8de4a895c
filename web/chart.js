// The chart of a measure over time, on which a range is chosen.
"use strict";

/* exported Chart */

const TICK_SPACING = 90;
const SMALLEST_DRAG = 4;

/** @param {string} tag @param {string} className @param {string} outline */
function svgShape(tag, className, outline) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  shape.setAttribute("class", className);
  shape.setAttribute("d", outline);
  return shape;
}

/** The least of 1, 2 and 5 times a power of ten that is at least this. @param {number} number */
function roundUp(number) {
  const power = 10 ** Math.floor(Math.log10(number || 1));
  return power * ([1, 2, 5].find((factor) => factor * power >= number) ?? 10);
}

class Chart {
  plot = element("plot", HTMLElement);
  /** @type {{view: View, span: Span, trend: Trend, key: string, rateName: string} | null} */
  state = null;
  /** @type {{x: number, y: number, prefix: string, isSideways: boolean} | null} */
  drag = null;

  /** @param {Source} source @param {Navigate} navigate */
  constructor(source, navigate) {
    const { plot } = this;
    this.source = source;
    this.navigate = navigate;
    plot.addEventListener("pointerdown", (event) => {
      if (event.button || event.target instanceof HTMLButtonElement) return;
      plot.setPointerCapture(event.pointerId);
      const { clientX: x, clientY: y } = event;
      this.drag = { x, y, prefix: this.prefixFor(event), isSideways: false };
    });
    // Left to the browser, a quick drag ends in an unseen fling, and the next tap only stops that.
    plot.addEventListener("touchmove", (event) => {
      const [{ drag }, { clientX, clientY }] = [this, event.touches[0]];
      if (!drag || !event.cancelable) return;
      drag.isSideways ||= Math.abs(clientX - drag.x) > Math.abs(clientY - drag.y);
      if (drag.isSideways) event.preventDefault();
    }, { passive: false });
    plot.addEventListener("pointermove", (event) => {
      if (this.drag) this.place(`${this.drag.prefix}range`, this.dragged(this.drag.x, event));
      if (event.pointerType !== "touch") this.hover(event);
    });
    plot.addEventListener("pointerup", (event) => {
      if (this.drag) this.chooseRange(this.drag.prefix, this.dragged(this.drag.x, event));
      this.drag = null;
    });
    plot.addEventListener("pointercancel", () => {
      this.drag = null;
      if (this.state) this.showRanges(this.state.view);
    });
    plot.addEventListener("pointerleave", () => tooltip.hide());
    plot.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.showTicks()).observe(plot);
  }

  get stepCount() {
    return Math.max(40, Math.min(200, Math.round(this.plot.clientWidth / 6)));
  }

  /** Which range a gesture moves. @param {MouseEvent | KeyboardEvent} event */
  prefixFor(event) {
    const view = this.state?.view;
    return view?.comparesRanges && (view.get("side") === "old") !== event.shiftKey ? "old-" : "";
  }

  /** @param {string} prefix @param {Span} range */
  chooseRange(prefix, range) {
    if (this.state) this.navigate(this.state.view.spanChanges(prefix, range));
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const { left, width } = this.plot.getBoundingClientRect();
    const { from, to } = this.state?.span ?? this.source.whole;
    return from + (to - from) * Math.min(1, Math.max(0, (clientX - left) / width));
  }

  /** A drag ends on round times, and a click takes one step.
   * @param {number} startX @param {MouseEvent} event @returns {Span} */
  dragged(startX, event) {
    const { span = this.source.whole, trend = { step: 1 } } = this.state ?? {};
    const isClick = Math.abs(event.clientX - startX) < SMALLEST_DRAG;
    const grain = isClick ? trend.step : roundStep((span.to - span.from) / this.plot.clientWidth);
    const times = [startX, isClick ? startX : event.clientX].map((x) => this.timeAt(x));
    const from = Math.floor(Math.min(...times, span.to - 1) / grain) * grain;
    const to = Math.max(Math.ceil(Math.max(...times) / grain) * grain, from + grain);
    return { from: Math.max(from, span.from), to: Math.min(to, span.to) };
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.state || event.target !== this.plot || event.altKey) return;
    const { view, trend: { step } } = this.state;
    const prefix = this.prefixFor(event);
    const range = this.source.rangesOf(view).at(prefix ? 0 : -1) ?? this.source.whole;
    const [start, end] = { ArrowLeft: [-1, -1], ArrowRight: [1, 1], ArrowUp: [0, 1],
      ArrowDown: [0, -1] }[event.key] ?? [];
    if (end === undefined) return;
    event.preventDefault();
    const from = Math.max(this.source.whole.from, range.from + start * step);
    const to = Math.min(this.source.whole.to, range.to + end * step);
    if (from < to) this.navigate(view.spanChanges(prefix, { from, to }), event.repeat);
  }

  /** The place of a time, from 0 to 100. @param {number} ms */
  percentOf(ms) {
    const { from, to } = this.state?.span ?? this.source.whole;
    return Math.min(100, Math.max(0, (100 * (ms - from)) / (to - from)));
  }

  /** @param {string} id @param {Span | undefined} range */
  place(id, range) {
    const band = element(id, HTMLElement);
    const [left, right] = [range?.from, range?.to].map((ms) => this.percentOf(ms ?? 0));
    band.hidden = left === right || (right - left === 100 && !this.state?.view.comparesRanges);
    Object.assign(band.style, { left: `${left}%`, width: `${right - left}%` });
  }

  /** @param {View} view */
  showRanges(view) {
    const ranges = this.source.rangesOf(view);
    if (this.state) this.state.view = view;
    this.plot.classList.toggle("comparing", view.comparesRanges);
    this.place("range", ranges.at(-1));
    this.place("old-range", ranges.at(-2));
  }

  /** @param {View} view @param {Span} span @param {Trend} trend @param {string} key */
  show(view, span, trend, key) {
    const rateName = trend.measure === "cpu" ? "CPU" : "thread";
    this.state = { view, span, trend, key, rateName };
    this.showAreas(trend);
    this.showTicks();
    this.showMarks(view, span);
    this.showRanges(view);
    const layers = this.layers(trend);
    element("legend", HTMLElement).replaceChildren(...layers.map(({ name, value }, i) => {
      const parts = [make("i", `swatch layer${value === null ? "-rest" : i}`), name];
      if (value === null) return make("span", "", ...parts);
      return Object.assign(button("plain", () => this.navigate({
        where: [...this.state?.view.all("where").filter((each) => !each.startsWith(`${key}=`)) ??
          [], `${key}=${value}`],
      }), ...parts), { title: `Keep only ${name}` });
    }));
  }

  /** @param {Trend} trend @returns {{name: string, value: string | null, amounts: number[]}[]} */
  layers(trend) {
    const layers = trend.groups.map((group) => ({ ...group, name: group.value || "(none)" }));
    return trend.rest.length ? [...layers, { name: "Others", value: null, amounts: trend.rest }] :
      layers;
  }

  /** @param {number} rate for each millisecond */
  formatRate(rate) {
    const unit = this.state?.trend.unit ?? "count";
    if (unit !== "ms") return `${formatAmount(rate * 1000, unit)}/s`;
    const count = Number((rate / NS_PER_MS).toPrecision(3));
    return `${count} ${this.state?.rateName}${count === 1 ? "" : "s"}`;
  }

  /** A rate is of the time that was recorded, so that a step with a gap does not dip.
   * @param {Trend} trend @param {number} step @param {number} amount */
  static rateOf(trend, step, amount) {
    return amount / Math.max(trend.recordedMs[step], trend.step / 4);
  }

  /** @param {Trend} trend */
  showAreas(trend) {
    const heights = trend.recordedMs.map(() => 0);
    const stacked = this.layers(trend).map(({ amounts }) =>
      amounts.map((amount, step) => (heights[step] += Chart.rateOf(trend, step, amount))));
    const highest = Math.max(...heights);
    const top = trend.unit === "bytes" ? highest || 1 : highest ? roundUp(highest / 4) *
      Math.ceil(highest / roundUp(highest / 4)) : NS_PER_MS;
    const xs = [...heights, 0].map((_, step) => this.percentOf(trend.from + step * trend.step));
    element("areas", SVGSVGElement).replaceChildren(...stacked.map((rates, i) => svgShape(
      "path", `layer${i < trend.groups.length ? i : "-rest"}`,
      `M${xs[0]} 100${rates.map((rate, step) =>
        `V${(100 - (100 * rate) / top).toFixed(2)}H${xs[step + 1]}`).join("")}V100Z`)).reverse());
    element("scale", HTMLElement).textContent = highest ? this.formatRate(top) : "";
  }

  showTicks() {
    if (!this.state) return;
    const { clock } = this.source;
    const { from, to } = this.state.span;
    const step = roundStep(((to - from) * TICK_SPACING) / Math.max(this.plot.clientWidth, 200));
    const ticks = [];
    for (let ms = clock.firstTick(from, step); ms < to - step / 2; ms += step) {
      ticks.push(make("span", "", clock.label(ms)));
      ticks[ticks.length - 1].style.left = `${this.percentOf(ms)}%`;
    }
    element("ticks", HTMLElement).replaceChildren(...ticks);
  }

  /** @param {View} view @param {Span} span */
  showMarks(view, span) {
    /** @param {Span} each */
    const isInSight = (each) => each.to > span.from && each.from < span.to;
    const gaps = this.source.gapsOf(view).filter(isInSight).map((gap) => {
      const mark = Object.assign(make("div", "gap"), { role: "img", ariaLabel: "Not recorded" });
      mark.style.left = `${this.percentOf(gap.from)}%`;
      mark.style.width = `${this.percentOf(gap.to) - this.percentOf(gap.from)}%`;
      return mark;
    });
    const triggers = this.source.triggers.filter(isInSight).map((trigger) => {
      const mark = button("trigger", () => this.chooseRange("", trigger), "▼");
      mark.title = mark.ariaLabel =
        `Trigger at ${this.source.clock.spell(trigger.to)}: ${trigger.cause}`;
      mark.style.left = `${this.percentOf(trigger.to)}%`;
      return mark;
    });
    element("marks", HTMLElement).replaceChildren(...gaps, ...triggers);
  }

  /** @param {MouseEvent} event */
  hover(event) {
    if (!this.state || event.target instanceof HTMLButtonElement) return tooltip.hide();
    const { trend } = this.state;
    const { clock } = this.source;
    const step = Math.min(Math.floor((this.timeAt(event.clientX) - trend.from) / trend.step),
      trend.recordedMs.length - 1);
    const rows = this.layers(trend).flatMap(({ name, value, amounts }, i) => (amounts[step] ? make(
      "p", "", make("i", `swatch layer${value === null ? "-rest" : i}`),
      `${name}: ${this.formatRate(Chart.rateOf(trend, step, amounts[step]))}`) : []));
    const missing = trend.step - trend.recordedMs[step];
    return tooltip.show(event, [
      make("p", "", `${clock.spell(trend.from + step * trend.step)}, for ${
        formatLength(trend.step)}`), ...rows.reverse(),
      ...missing >= 1 ? [make("p", "", `Not recorded for ${formatLength(missing)}`)] : [],
    ]);
  }
}
