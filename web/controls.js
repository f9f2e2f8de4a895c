// The form controls. Each shows a key of the view, and changes it; none keeps a state of its own.
"use strict";

/* exported Controls */

const SUGGESTION_LIMIT = 200;
/** The filters that are not attributes, by their keys in an address. */
const TASK_FILTERS = new Map([["process", "process id"], ["thread", "thread id"],
  ["marker", "marker"]]);

/** @param {string} selector */
const controlsWith = (selector) =>
  /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll(selector));

class Controls {
  filterKey = element("filter-key", HTMLSelectElement);
  filterValue = element("filter-value", HTMLInputElement);
  search = element("search", HTMLInputElement);
  /** @type {Dataset | null} */
  data = null;
  /** @type {Map<string, string>} Each that has been seen, with its title. */
  measures = new Map();
  /** @type {Set<string>} Likewise the attributes' keys. */
  keys = new Set(["process"]);

  /** @param {Source} source @param {() => View} current @param {Navigate} navigate */
  constructor(source, current, navigate) {
    this.source = source;
    this.current = current;
    this.navigate = navigate;
    for (const control of controlsWith("[data-key]")) {
      const { key = "" } = control.dataset;
      if (control.type === "button") control.onclick = () => navigate({ [key]: control.value });
      else control.onchange = () => navigate({
        [key]: control.type === "checkbox" ? control.checked : control.value.trim() });
    }
    for (const input of controlsWith("[data-time]")) input.onchange = () => this.typeTime(input);
    // One search is one step of the history, however many keys it took.
    this.search.oninput = () => navigate({ search: this.search.value },
      current().has("search") && Boolean(this.search.value));
    this.offerFilters();
    this.filterKey.onchange = () => this.suggest();
    element("filter", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      this.addFilter();
    };
    const actions = {
      "zoom-in": () => this.zoomIn(), "zoom-out": () => this.zoomOut(),
      "whole": () => this.showWhole(), "compare": () => this.toggleComparison(),
      "reset": () => ({ zoom: "", leaves: "" }),
    };
    for (const [id, changes] of Object.entries(actions)) {
      element(id, HTMLButtonElement).onclick = () => navigate(changes());
    }
  }

  /** @param {HTMLInputElement} input */
  typeTime(input) {
    const { clock } = this.source;
    const ms = clock.parse(input.value);
    // What is no time goes into the address as it is, and the page then says what is wrong.
    this.navigate({ [input.id]: Number.isNaN(new Date(ms).getTime()) ? input.value.trim() :
      clock.spellForAddress(ms) });
  }

  addFilter() {
    const view = this.current();
    const [key, prefix] = JSON.parse(this.filterKey.value);
    const text = prefix + this.filterValue.value.trim();
    this.filterValue.value = "";
    if (text) this.navigate({ [key]: key === "marker" ? text : [...view.all(key), text] });
  }

  zoomIn() {
    const ranges = this.source.rangesOf(this.current());
    return this.current().spanChanges("chart-", { from: Math.min(...ranges.map(({ from }) => from)),
      to: Math.max(...ranges.map(({ to }) => to)) });
  }

  zoomOut() {
    const { whole } = this.source;
    const { from, to } = this.current().span("chart-", whole);
    const margin = Math.ceil(1.5 * (to - from));
    const wider =
      { from: Math.max(whole.from, from - margin), to: Math.min(whole.to, to + margin) };
    const isWhole = wider.from === whole.from && wider.to === whole.to;
    return this.current().spanChanges("chart-", isWhole || wider.from >= wider.to ? null : wider);
  }

  showWhole() {
    const { whole, usual } = this.source;
    const view = this.current();
    return { ...view.spanChanges("chart-", null), ...view.spanChanges("old-", null),
      ...view.spanChanges("", usual === whole ? null : whole) };
  }

  /** It begins with the time just before the range, or else with the range's two halves. */
  toggleComparison() {
    const view = this.current();
    if (view.comparesRanges) {
      return { ...view.spanChanges("old-", null), side: "", absolute: "", threshold: "" };
    }
    const [{ from, to }] = this.source.rangesOf(view);
    const start = Math.max(this.source.whole.from, 2 * from - to);
    if (from - start >= (to - from) / 4) return view.spanChanges("old-", { from: start, to: from });
    const middle = Math.round((from + to) / 2);
    return { ...view.spanChanges("old-", { from, to: middle }),
      ...view.spanChanges("", { from: middle, to }) };
  }

  /** The attribute that the chart is stacked by. @param {View} view */
  groupKeyOf(view) {
    return view.get("group-by") || "service";
  }

  /** Offers what a store has, which the chosen range may lack. @param {Trend} trend */
  learnOfStore({ keys = [], measures = [] }) {
    for (const key of keys) this.keys.add(key);
    for (const name of measures) this.measures.set(name, this.measures.get(name) ?? name);
    this.offerFilters();
  }

  /** Offers what a profile has. @param {Dataset} data */
  learn(data) {
    if (data === this.data) return;
    const { raw } = data;
    this.data = data;
    for (const { name, title } of raw.measures) this.measures.set(name, title);
    for (const { key } of raw.attributes) this.keys.add(key);
    document.body.classList.toggle("has-scripts", raw.functionIsScript.includes(1));
    this.offerFilters();
  }

  offerFilters() {
    const filters = [...[...this.keys].sort().map((key) => [key, "where", `${key}=`]),
      ...[...TASK_FILTERS].map(([key, text]) => [text, key, ""])];
    setOptions(this.filterKey, filters.map(([text, ...value]) => [text, JSON.stringify(value)]),
      this.filterKey.value || JSON.stringify(["where", "process="]));
    this.suggest();
  }

  suggest() {
    if (!this.data) return;
    const { data } = this;
    const [key, prefix] = JSON.parse(this.filterKey.value);
    const texts = { process: data.raw.threadPid, thread: data.raw.threadTid,
      marker: data.raw.markerName }[/** @type {string} */ (key)] ??
      data.valuesOf(prefix.slice(0, -1));
    element("suggestions", HTMLElement).replaceChildren(...[...new Set(texts)]
      .filter((text) => text >= 0).slice(0, SUGGESTION_LIMIT)
      .map((text) => new Option("", data.text(text))));
  }

  /** @param {View} view */
  showChips(view) {
    element("chips", HTMLElement).replaceChildren(...FILTER_KEYS.flatMap((key) =>
      view.all(key).map((text) => {
        const label = key === "where" ? text : `${TASK_FILTERS.get(key)} ${text}`;
        const remove = () =>
          this.navigate({ [key]: view.all(key).filter((each) => each !== text) });
        return Object.assign(button("chip", remove, make("span", "", label)),
          { ariaLabel: `Remove the filter ${label}` });
      })));
  }

  /** @param {View} view */
  showTimes(view) {
    const { clock, usual, whole } = this.source;
    for (const input of controlsWith("[data-time]")) {
      const end = input.id.endsWith("from") ? "from" : "to";
      const ms = view.has(input.id) ? clock.parse(view.get(input.id)) :
        (input.id === end ? usual : whole)[end];
      input.value = Number.isNaN(new Date(ms).getTime()) ? view.get(input.id) : clock.spell(ms);
      input.size = Math.max(input.value.length, 6);
    }
  }

  /** @param {View} view */
  show(view) {
    const measure = view.get("measure") || this.data?.raw.measure || "cpu";
    const groupKey = this.groupKeyOf(view);
    for (const control of controlsWith("[data-key]")) {
      const value = view.get(control.dataset.key ?? "");
      if (control.type === "button") control.ariaPressed = String(value === control.value);
      else if (control.type === "checkbox") control.checked = view.has(control.dataset.key ?? "");
      else control.value = value;
    }
    setOptions(element("measure", HTMLSelectElement), [...new Map([...this.measures,
      [measure, this.measures.get(measure) ?? measure]])].map((pair) => pair.reverse()), measure);
    setOptions(element("group-by", HTMLSelectElement),
      [...new Set([...this.keys, groupKey])].sort().map((key) => [key, key]), groupKey);
    if (this.search.value !== view.get("search")) this.search.value = view.get("search");
    this.showChips(view);
    this.showTimes(view);
    element("compare", HTMLElement).ariaPressed = String(view.comparesRanges);
    element("reset", HTMLButtonElement).disabled = !view.has("zoom") && !view.has("leaves");
    element("zoom-out", HTMLButtonElement).disabled = !view.has("chart-from");
    const { classList, dataset } = document.body;
    classList.toggle("compares-ranges", view.comparesRanges);
    classList.toggle("compares", view.comparesRanges || this.source.comparesFiles);
    classList.toggle("examines", view.has("function"));
    if (view.has("scripts-only")) classList.add("has-scripts");
    dataset.layout = view.get("layout");
  }
}
