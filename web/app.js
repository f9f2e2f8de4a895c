// The page: it reads the address, asks the source, and shows the answer in every part.
"use strict";

/**
 * Keeps the result for the last question, and gives up on an earlier one that is still under way.
 * @template T
 */
class Latest {
  stamp = "";
  aborter = new AbortController();
  /** @type {Promise<T> | null} */
  result = null;

  /** @param {string} stamp @param {(signal: AbortSignal) => Promise<T>} compute */
  get(stamp, compute) {
    if (this.result && stamp === this.stamp) return this.result;
    this.aborter.abort();
    this.aborter = new AbortController();
    this.stamp = stamp;
    const result = compute(this.aborter.signal);
    result.catch(() => {
      if (this.result === result) this.result = null;
    });
    this.result = result;
    return result;
  }
}

/** @param {unknown} error null for none */
function complain(error) {
  element("problem", HTMLElement).hidden = !error;
  element("reason", HTMLElement).textContent = error instanceof Error ? error.message : "";
}

class App {
  /** @type {Latest<Answer>} */
  answers = new Latest();
  /** @type {Latest<Trend>} */
  trends = new Latest();
  /** @type {Answer | null} */
  answer = null;
  tableStamp = "";

  /** @param {Source} source */
  constructor(source) {
    /** @type {Navigate} */
    this.navigate = (changes, replaces) => {
      const fragment = this.view.fragmentWith(changes);
      if (fragment === this.view.fragmentWith({})) return;
      history[replaces ? "replaceState" : "pushState"](null, "", `#${fragment}`);
      this.render();
    };
    this.source = source;
    this.view = new View("", source.clock);
    this.controls = new Controls(source, () => this.view, this.navigate);
    this.chart = new Chart(source, this.navigate);
    this.flame = new FlameGraph(this.navigate);
    document.title = `${source.title} – Plumbline`;
    element("title", HTMLElement).textContent = source.title;
    element("subtitle", HTMLElement).textContent = describeSource(source);
    document.body.classList.toggle("served", Boolean(source.server));
    document.body.classList.toggle("timed", source.hasTimes);
    element("compare", HTMLElement).hidden = source.comparesFiles;
    this.listen();
  }

  listen() {
    const { source } = this;
    addEventListener("popstate", () => this.render());
    addEventListener("pageshow", (event) => event.persisted && this.render());
    addEventListener("scroll", () => tooltip.hide());
    document.addEventListener("keydown", (event) => {
      const { target } = event;
      if (target instanceof HTMLInputElement && target.type !== "checkbox") return;
      if (event.key === "Escape") this.navigate({ zoom: "", leaves: "" });
      if (event.key !== "/") return;
      event.preventDefault();
      this.controls.search.focus();
    });
    element("retry", HTMLElement).onclick = () => this.render();
    element("viewer", HTMLElement).onclick = () => source.server &&
      openInViewer(source, source.server, this.view).catch(complain);
    element("formats", HTMLElement).onclick = ({ target }) => {
      if (!(target instanceof HTMLButtonElement) || !this.answer) return;
      element("formats", HTMLElement).hidePopover();
      download(source, this.view, this.answer, target.value).catch(complain);
    };
  }

  async render() {
    const view = new View(location.hash.slice(1), this.source.clock);
    this.view = view;
    complain(null);
    this.controls.show(view);
    /** @param {string} id @param {() => Promise<void>} show */
    const attempt = async (id, show) => {
      const part = element(id, HTMLElement);
      let failure = null;
      part.ariaBusy = "true";
      await show().catch((error) => (failure = error));
      if (view !== this.view) return;
      part.ariaBusy = "false";
      part.classList.toggle("failed", Boolean(failure));
      if (failure) complain(failure);
    };
    await Promise.all([attempt("chart", () => this.showChart(view)),
      attempt("panes", () => this.showAnswer(view))]);
  }

  /** @param {View} view */
  async showChart(view) {
    const { source, chart } = this;
    if (!source.hasTimes) return;
    const span = view.span("chart-", source.whole);
    const key = this.controls.groupKeyOf(view);
    const stamp = view.stamp([...FILTER_KEYS, "measure", "group-by", "chart-from", "chart-to",
      ...source.comparesFiles ? ["side"] : []]);
    chart.showRanges(view);
    const trend = await this.trends.get(stamp,
      (signal) => source.trend(view, key, span, chart.stepCount, signal));
    if (view !== this.view || trend === chart.state?.trend) return;
    chart.show(view, span, trend, key);
    this.controls.learnOfStore(trend);
    this.controls.show(view);
  }

  /** @param {View} view */
  async showAnswer(view) {
    const { source } = this;
    const stamp = view.stamp([...QUESTION_KEYS, source instanceof StoreSource ? "group-by" : ""]);
    const answer = await this.answers.get(stamp, (signal) => source.answer(view, signal));
    if (view !== this.view) return;
    let matches = null;
    let isPatternValid = true;
    try {
      matches = matchingFunctions(answer.data, view.get("search"));
    } catch {
      isPatternValid = false;
    }
    this.controls.learn(source instanceof FileSource ? source.data : answer.data);
    this.controls.show(view);
    element("summary", HTMLElement).replaceChildren(...describeAnswer(answer, view, source));
    Object.assign(element("warning", HTMLElement),
      { textContent: `Note: ${answer.warning}.`, hidden: !answer.warning });
    element("empty", HTMLElement).hidden = answer.tallies.some((tally) => tally.sum);
    this.flame.show(answer, view, matches);
    if (!isPatternValid) element("matches", HTMLElement).textContent = "Not a valid pattern";
    this.showTable(answer, view, matches);
    this.answer = answer;
  }

  /** @param {Answer} answer @param {View} view @param {boolean[] | null} matches */
  showTable(answer, view, matches) {
    const stamp = view.stamp(["function", "table", "sort", "search", "group-by"]);
    if (answer === this.answer && stamp === this.tableStamp) return;
    const [sheet, { navigate }] = [element("sheet", HTMLElement), this];
    const focused = sheet.contains(document.activeElement) ? document.activeElement : null;
    const key = this.controls.groupKeyOf(view);
    this.tableStamp = stamp;
    sheet.replaceChildren(...view.has("function") ?
      functionDetails(answer, view, this.source, navigate) :
      [view.get("table") === "groups" ? groupTable(answer, view, key, navigate) :
        functionTable(answer, view, matches, navigate)]);
    sheet.scrollTop = 0;
    if (focused) (document.getElementById(focused.id) ?? sheet).focus();
  }
}

/** A saved page holds its data; a served one asks for it. */
async function start() {
  const holder = element("data", HTMLScriptElement);
  /** @type {{server?: Server, data: Data}} */
  const given = JSON.parse(holder.text);
  const { server = null } = given;
  holder.remove();
  element("retry", HTMLElement).onclick = () => location.reload();
  /** @type {{store?: Store, data: Data}} */
  const { store, data } = server ? await (await askServer("start", [])).json() : given;
  const app = new App(server && store ? new StoreSource(server, store) :
    new FileSource(server, new Dataset(data)));
  document.body.classList.add("started");
  await app.render();
}

start().catch(complain);
