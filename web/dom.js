// Making and finding elements. Names reach the page only as text nodes, properties or canvas text.
"use strict";

/* exported element, make, button, tooltip, setOptions */

const TOOLTIP_OFFSET = 14;

/**
 * @template {Element} T
 * @param {string} id @param {new () => T} type @returns {T}
 */
function element(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {string} className @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} className @param {() => void} onclick @param {(Node | string)[]} children */
const button = (className, onclick, ...children) =>
  Object.assign(make("button", className, ...children), { type: "button", onclick });

/**
 * Keeps the old choice if none is given.
 * @param {HTMLSelectElement} select @param {string[][]} options each a text and a value
 */
function setOptions(select, options, chosen = select.value) {
  select.replaceChildren(...options.map(([text, value]) =>
    new Option(text, value, false, value === chosen)));
}

const tooltip = {
  box: element("tooltip", HTMLElement),

  /** @param {MouseEvent} event @param {Node[]} lines */
  show(event, lines) {
    const { box } = this;
    box.replaceChildren(...lines);
    box.hidden = false;
    // It is measured at the left edge, where nothing squeezes it.
    box.style.left = "0";
    const left = Math.min(event.clientX + TOOLTIP_OFFSET, innerWidth - box.offsetWidth - 1);
    const below = event.clientY + TOOLTIP_OFFSET;
    const above = event.clientY - TOOLTIP_OFFSET - box.offsetHeight;
    box.style.left = `${left}px`;
    box.style.top = `${below + box.offsetHeight < innerHeight ? below : Math.max(0, above)}px`;
  },

  hide() {
    this.box.hidden = true;
  },
};
