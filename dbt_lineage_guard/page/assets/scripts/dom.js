// Elements are made only here, and a string only ever becomes a text node or an attribute's value.

import { formatNumber } from "./words.js";

/** @import { SourceLocation } from "./report_types.js" */

/**
 * @typedef {Node | string | number | boolean | null | undefined | Children} Child A false one is left out.
 * @typedef {Child[]} Children
 * @typedef {Record<string, string | number | boolean | null | undefined | Function | Style>} Attributes
 * @typedef {Partial<Record<keyof CSSStyleDeclaration, string | number>>} Style
 * @typedef {[label: string, value: string, tone?: string]} Figure
 */

const PAGE_SIZE = 60;

/**
 * The children as one list, without those that a false condition left out.
 * @param {Child} children
 */
function contentOf(children) {
  return /** @type {(Node | string)[]} */ (/** @type {unknown[]} */ ([children]).flat(Infinity).filter(Boolean));
}

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, /** @type {EventListener} */ (value));
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...contentOf(children));
  return element;
}

/**
 * `h("a.big", {href}, "text")`. The attributes may be left out, and a function among them is a listener.
 * @param {string} selector
 * @param {...(Attributes | Child)} children
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = /** @type {Attributes} */ (children[0]?.constructor === Object ? children.shift() : {});
  const element = fillElement(document.createElement(tag), attributes, /** @type {Child[]} */ (children));
  element.classList.add(...classes.filter(Boolean));
  return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  return fillElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Child[]} items
 * @param {string} [separator]
 */
export function separated(items, separator = ", ") {
  return items.flatMap((item, index) => (index ? [separator, item] : [item]));
}

/**
 * Shows one page of the items, the one that holds `items[around]`, and buttons for the rest.
 * @template T
 * @param {HTMLElement} parent
 * @param {T[]} items
 * @param {(item: T, index: number) => Node | Node[]} render
 * @param {{ around?: number, size?: number }} [paging]
 */
export function paged(parent, items, render, { around = 0, size = PAGE_SIZE } = {}) {
  let start = Math.max(0, around - (around % size));
  let end = start + size;
  /**
   * @param {number} from
   * @param {number} to
   */
  const rendered = (from, to) => items.slice(from, to).flatMap((item, index) => render(item, from + index));
  const earlier = h("button.more", { click: () => grow(-1) }, "Show earlier ones");
  const later = h("button.more", { click: () => grow(1) });
  /** @param {number} direction */
  function grow(direction) {
    if (direction < 0) parent.prepend(...rendered(start - size, start));
    if (direction > 0) parent.append(...rendered(end, end + size));
    start -= direction < 0 ? size : 0;
    end += direction > 0 ? size : 0;
    earlier.hidden = start === 0;
    later.hidden = end >= items.length;
    later.textContent = `Show more (${formatNumber(items.length - end)} left)`;
  }
  parent.append(...rendered(start, end));
  grow(0);
  return { earlier, later };
}

/**
 * A paged table. `row` gives an item's cells.
 * @template T
 * @param {string[]} headings
 * @param {T[]} items
 * @param {(item: T) => Child[]} row
 * @param {{ size?: number }} [options]
 */
export function tableOf(headings, items, row, options) {
  const body = h("tbody");
  const { earlier, later } = paged(
    body,
    items,
    (item) =>
      h(
        "tr",
        row(item).map((cell) => h("td", cell)),
      ),
    options,
  );
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => h("th", { scope: "col" }, heading)),
    ),
  );
  return h("div.table", earlier, h("table", head, body), later);
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => Child} render
 * @param {number} [most]
 */
export function firstFew(items, render, most = 6) {
  const rest =
    items.length > most && h("button.plain", { click: showAll }, ` and ${formatNumber(items.length - most)} more`);
  function showAll() {
    rest.replaceWith(h("span", ", ", separated(items.slice(most).map((item) => render(item)))));
  }
  return [separated(items.slice(0, most).map((item) => render(item))), rest];
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export function pill(text, tone = "") {
  return h(`span.pill.${tone}`, text);
}

/**
 * @param {Child} title
 * @param {...Child} content
 */
export function card(title, ...content) {
  return h("section.card", h("h3", title), content);
}

/** @param {...[name: Child, value: Child]} pairs */
export function facts(...pairs) {
  const known = pairs.filter(([, value]) => contentOf(value).length);
  return h(
    "dl.facts",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

/** @param {...Figure} figures */
export function tiles(...figures) {
  /** @param {Figure} figure */
  const tile = ([label, value, tone = ""]) => h(`div.tile.${tone}`, h("strong", value), h("span", label));
  return h("div.tiles", figures.filter(Boolean).map(tile));
}

/**
 * @param {Child} above
 * @param {Child} title
 * @param {...Child} below
 */
export function heading(above, title, ...below) {
  return h("header.heading", h("div.eyebrow", above), h("h2", title), below);
}

/**
 * @param {string} title
 * @param {...Child} text
 */
export function emptyState(title, ...text) {
  return h(
    "div.blank",
    h("h2", title),
    text.filter(Boolean).map((line) => (line instanceof Node ? line : h("p", line))),
  );
}

/** @param {string} text */
export function codeBlock(text) {
  return h(
    "div.code",
    h("pre", { tabindex: 0 }, h("code", text)),
    copyButton("Copy", () => text),
  );
}

/**
 * @param {string} label
 * @param {() => string} textOf
 */
export function copyButton(label, textOf) {
  const button = h("button.copy", { click: copy, "aria-live": "polite" }, label);
  async function copy() {
    button.textContent = copiedBySelection(textOf()) || (await copiedByClipboard(textOf())) ? "Copied" : "Not copied";
    button.focus();
    setTimeout(() => (button.textContent = label), 1500);
  }
  return button;
}

/**
 * Copies without the clipboard API, which is missing where Airflow is served over plain HTTP.
 * @param {string} text
 */
function copiedBySelection(text) {
  const field = /** @type {HTMLTextAreaElement} */ (document.body.appendChild(h("textarea.offscreen", text)));
  field.select();
  const isCopied = document.execCommand("copy");
  field.remove();
  return isCopied;
}

/** @param {string} text */
async function copiedByClipboard(text) {
  return navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
}

/**
 * The text, with what stands between backticks as code.
 * @param {string} text
 */
export function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

/** @param {SourceLocation} location */
export function fileAndLine(location) {
  return location?.path && h("span.name", `${location.path}:${location.line}`);
}

/** @param {string} selector */
export function findAll(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}
