// Pieces that several views are made of.

import { addressWith, jobLink } from "../address.js";
import { emptyState, h, paged } from "../dom.js";
import { airflowLink } from "../host.js";
import { dagOf, taskOf } from "../words.js";

/** @import { State } from "../address.js" */
/** @import { Child } from "../dom.js" */
/** @import { Pipeline } from "../pipeline.js" */

/**
 * @param {Child} controls
 * @param {Child} list
 * @param {Child} detail
 */
export function listAndDetail(controls, list, detail) {
  return h(
    "div.split",
    h("aside.side", h("div.controls", controls), list),
    h("article.detail", { tabindex: -1 }, detail),
  );
}

/**
 * A paged list of links. An item's `group` heads it.
 * @template T
 * @param {T[]} items
 * @param {T} chosen
 * @param {(item: T) => { href: string, content: Child, group?: string }} describe
 */
export function choices(items, chosen, describe) {
  const list = h("div");
  /**
   * @param {T} item
   * @param {number} index
   */
  const row = (item, index) => {
    const { href, content, group } = describe(item);
    const isFirst = group && (index === 0 || describe(items[index - 1]).group !== group);
    return [
      isFirst && h("h3.group", group),
      h("a.choice", { href, "aria-current": item === chosen && "true" }, content),
    ].filter(Boolean);
  };
  const { earlier, later } = paged(list, items, row, { around: Math.max(0, items.indexOf(chosen)) });
  return h("nav.choices", { "aria-label": "Choices" }, earlier, list, later);
}

/**
 * @param {string} title
 * @param {string} subtitle
 * @param {...Child} beside
 */
export function choiceText(title, subtitle, ...beside) {
  return [h("span.text", h("strong", title), subtitle && h("span", subtitle)), beside];
}

/**
 * A drop-down list. `options` are pairs of a value and its text. `changes` go into the address along with the
 * choice.
 * @param {string} label
 * @param {string} key
 * @param {string[][]} options
 * @param {string} value
 * @param {State} [changes]
 */
export function picker(label, key, options, value, changes = {}) {
  /** @param {Event & { target: HTMLSelectElement }} event */
  const change = (event) => (location.hash = addressWith({ ...changes, [key]: event.target.value }));
  const all = options.some(([option]) => option === (value ?? "")) ? options : [...options, [value, value]];
  const items = all.map(([option, text]) => h("option", { value: option, selected: option === (value ?? "") }, text));
  return h("label.picker", h("span", label), h("select", { name: key, "aria-label": label, change }, items));
}

/**
 * A row of links, of which one is on.
 * @param {...[text: string, href: string, isOn: boolean]} options
 */
export function toggle(...options) {
  return h(
    "div.toggle",
    options.map(([text, href, isOn]) => h("a", { href, "aria-current": isOn && "true" }, text)),
  );
}

/**
 * A box that narrows a list as one types.
 * @param {string} label
 * @param {State} state
 */
export function filterBox(label, state) {
  /** @param {Event & { target: HTMLInputElement }} event */
  const input = (event) => location.replace(addressWith({ find: event.target.value }));
  return h("input", {
    type: "search",
    name: "find",
    placeholder: label,
    "aria-label": label,
    value: state.find,
    input,
  });
}

/** @param {...[tone: string, text: string]} entries */
export function legend(...entries) {
  return h(
    "p.legend",
    entries.filter(Boolean).map(([tone, text]) => h(`span.${tone}`, text)),
  );
}

/** @param {string} name */
export function notInTheReport(name) {
  return emptyState(
    "Not in this report",
    h("p", h("span.name", name), " was not checked."),
    "It may be newer than the report, its file may have failed to load, or you may not be allowed to see it.",
  );
}

/**
 * @param {Pipeline} pipeline
 * @param {string} job
 */
export function jobWithAirflow(pipeline, job) {
  return h("span", jobLink(job), airflowLink(pipeline, dagOf(job), taskOf(job)));
}
