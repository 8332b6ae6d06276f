// Elements are made only here, and a string only ever becomes a text node or an attribute's value.

const PAGE_SIZE = 60;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** `h("a.big", {href}, "text")`. The attributes may be left out, and a function among them is a listener. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const element = filled(document.createElement(tag), attributes, children);
  element.classList.add(...classes.filter(Boolean));
  return element;
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function separated(items, separator = ", ") {
  return items.flatMap((item, index) => (index ? [separator, item] : [item]));
}

/** Shows one page of the items, the one that holds `items[around]`, and buttons for the rest. */
function paged(parent, items, render, { around = 0, size = PAGE_SIZE } = {}) {
  let start = Math.max(0, around - (around % size));
  let end = start + size;
  const rendered = (from, to) => items.slice(from, to).flatMap((item, index) => render(item, from + index));
  const earlier = h("button.more", { click: () => grow(-1) }, "Show earlier ones");
  const later = h("button.more", { click: () => grow(1) });
  function grow(direction) {
    if (direction < 0) parent.prepend(...rendered(start - size, start));
    if (direction > 0) parent.append(...rendered(end, end + size));
    start -= direction < 0 ? size : 0;
    end += direction > 0 ? size : 0;
    earlier.hidden = start === 0;
    later.hidden = end >= items.length;
    later.textContent = `Show more (${number(items.length - end)} left)`;
  }
  parent.append(...rendered(start, end));
  grow(0);
  return { earlier, later };
}

/** `row` gives an item's cells. */
function tableOf(headings, items, row, options) {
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

function firstFew(items, render, most = 6) {
  const rest = items.length > most && h("button.plain", { click: showAll }, ` and ${number(items.length - most)} more`);
  function showAll() {
    rest.replaceWith(h("span", ", ", separated(items.slice(most).map((item) => render(item)))));
  }
  return [separated(items.slice(0, most).map((item) => render(item))), rest];
}

function pill(text, tone = "") {
  return h(`span.pill.${tone}`, text);
}

function card(title, ...content) {
  return h("section.card", h("h3", title), content);
}

function facts(...pairs) {
  const known = pairs.filter(([, value]) => value && [value].flat(Infinity).some(Boolean));
  return h(
    "dl.facts",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

function tiles(...figures) {
  const tile = ([label, value, tone = ""]) => h(`div.tile.${tone}`, h("strong", value), h("span", label));
  return h("div.tiles", figures.filter(Boolean).map(tile));
}

function heading(above, title, ...below) {
  return h("header.heading", h("div.eyebrow", above), h("h2", title), below);
}

function blank(title, ...text) {
  return h(
    "div.blank",
    h("h2", title),
    text.filter(Boolean).map((line) => (line instanceof Node ? line : h("p", line))),
  );
}

function codeBlock(text) {
  return h(
    "div.code",
    h("pre", { tabindex: 0 }, h("code", text)),
    copyButton("Copy", () => text),
  );
}

function copyButton(label, textOf) {
  const button = h("button.copy", { click: copy, "aria-live": "polite" }, label);
  async function copy() {
    button.textContent = copiedBySelection(textOf()) || (await copiedByClipboard(textOf())) ? "Copied" : "Not copied";
    button.focus();
    setTimeout(() => (button.textContent = label), 1500);
  }
  return button;
}

/** Many Airflows are served over plain HTTP, where there is no clipboard API. */
function copiedBySelection(text) {
  const field = document.body.appendChild(h("textarea.offscreen", text));
  field.select();
  const isCopied = document.execCommand("copy");
  field.remove();
  return isCopied;
}

async function copiedByClipboard(text) {
  return navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
}
