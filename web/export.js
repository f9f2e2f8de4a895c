// Taking the chosen range elsewhere: to a file, or to the Firefox Profiler.
"use strict";

/* exported download, openInViewer */

const GREETING_INTERVAL_MS = 200;
const GREETING_LIMIT = 150;

/** @param {Tally} tally @param {Unit} unit @param {number} intervalNs */
function foldedStacks({ data, before, stacks: { count, end, parent, func } }, unit, intervalNs) {
  /** @type {Map<string, number>} */
  const stacks = new Map();
  const paths = [""];
  for (let node = 1; node < count; node++) {
    if (before[end[node]] === before[node]) continue;
    const above = paths[parent[node]];
    const name = data.name(func[node]).replace(/;/g, ":").replace(/[\r\n]/g, " ");
    paths[node] = above ? `${above};${name}` : name;
    const own = before[node + 1] - before[node];
    if (own) stacks.set(paths[node], (stacks.get(paths[node]) ?? 0) + own);
  }
  const step = unit === "ms" ? intervalNs : 1;
  return new Blob([...stacks].map(([path, amount]) => `${path} ${Math.round(amount / step)}\n`));
}

/**
 * A saved page can make only folded stacks; a server makes any format.
 * @param {Source} source @param {View} view @param {Answer} answer @param {string} extension
 */
async function download(source, view, answer, extension) {
  const { data, tallies, measure } = answer;
  const blob = source.server ?
    await (await source.export(view, extension)).blob() :
    foldedStacks(tallies[tallies.length - 1], measure.unit,
      data.raw.sides[data.raw.sides.length - 1].intervalNs);
  const href = URL.createObjectURL(blob);
  Object.assign(make("a", ""), { href, download: `profile${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Resolves once the viewer has loaded. @param {Window} viewer @param {string} origin */
async function greet(viewer, origin) {
  let isReady = false;
  /** @param {MessageEvent} event */
  const listen = (event) => {
    isReady ||= event.source === viewer && event.data?.name === "ready:response";
  };
  addEventListener("message", listen);
  for (let tries = 0; !isReady && !viewer.closed && tries < GREETING_LIMIT; tries++) {
    // Until it has loaded, the window has another origin. This says nothing of the profile.
    viewer.postMessage({ name: "ready:request" }, "*");
    await new Promise((resolve) => setTimeout(resolve, GREETING_INTERVAL_MS));
  }
  removeEventListener("message", listen);
  if (!isReady) throw new Error(`${origin} did not answer. Download the range, and open it there.`);
}

/**
 * The profile goes from this window to that one, so the server need trust no other origin.
 * @param {Source} source @param {Server} server @param {View} view
 */
async function openInViewer(source, server, view) {
  const address = new URL(`${server.viewer.replace(/\/$/, "")}/from-post-message/`);
  if (server.hasCodeViews) {
    address.searchParams.set("symbolServer", location.origin + location.pathname.slice(0, -1));
  }
  const viewer = open(address);
  if (!viewer) throw new Error("The browser would not open a new window.");
  const response = await source.export(view, ".jslb.gz").catch((error) => {
    viewer.close();
    throw error;
  });
  const profile = await response.arrayBuffer();
  await greet(viewer, address.origin);
  viewer.postMessage({ name: "inject-profile", profile }, address.origin, [profile]);
}
