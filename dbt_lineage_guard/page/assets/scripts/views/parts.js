// Pieces that several views are made of.

function listAndDetail(controls, list, detail) {
  return h(
    "div.split",
    h("aside.side", h("div.controls", controls), list),
    h("article.detail", { tabindex: -1 }, detail),
  );
}

/** `describe` gives an item's `href` and `content`, and may give a `group` to head it with. */
function choices(items, chosen, describe) {
  const list = h("div");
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

function choiceText(title, subtitle, ...beside) {
  return [h("span.text", h("strong", title), subtitle && h("span", subtitle)), beside];
}

/** `options` are pairs of a value and its text. `changes` go into the address along with the choice. */
function picker(label, key, options, value, changes = {}) {
  const change = (event) => (location.hash = addressWith({ ...changes, [key]: event.target.value }));
  const all = options.some(([each]) => each === (value ?? "")) ? options : [...options, [value, value]];
  const items = all.map(([each, text]) => h("option", { value: each, selected: each === (value ?? "") }, text));
  return h("label.picker", h("span", label), h("select", { name: key, "aria-label": label, change }, items));
}

/** Each option is its text, its address, and whether it is the current one. */
function toggle(...options) {
  return h(
    "div.toggle",
    options.map(([text, href, isOn]) => h("a", { href, "aria-current": isOn && "true" }, text)),
  );
}

/** A box that narrows a list as one types. */
function narrowing(label, state) {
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

function matching(items, typed, textOf) {
  const words = (typed ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  return words.length
    ? items.filter((item) => words.every((word) => textOf(item).toLowerCase().includes(word)))
    : items;
}

function legend(...entries) {
  return h(
    "p.legend",
    entries.map(([tone, text]) => h(`span.${tone}`, text)),
  );
}

function notInTheReport(name) {
  return blank(
    "Not in this report",
    h("p", h("span.name", name), " was not checked."),
    "It may be newer than the report, its file may have failed to load, or you may not be allowed to see it.",
  );
}

function jobWithAirflow(estate, job) {
  return h("span", jobLink(job), airflowLink(estate, dagOf(job), taskOf(job)));
}
