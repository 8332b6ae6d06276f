// One box that searches findings, DAGs, teams, jobs and tables.

import { dagAddress, findingAddress, jobAddress, tableAddress, teamAddress } from "./address.js";
import { matching } from "./collections.js";
import { fillElement, h, pill } from "./dom.js";
import { teamsOf } from "./pipeline.js";
import { isHidden } from "./words.js";

/** @import { Pipeline } from "./pipeline.js" */

const RESULTS_OF_A_KIND = 5;

/**
 * @param {Pipeline} pipeline
 * @param {string} typed
 */
function searchResults(pipeline, typed) {
  const { findings, jobs } = pipeline.report;
  /** @param {string[]} names */
  const shortestFirst = (names) => matching(names, typed, String).sort((a, b) => a.length - b.length);
  /**
   * @param {string} kind
   * @param {string[]} names
   * @param {(name: string) => string} addressOfName
   */
  const named = (kind, names, addressOfName) =>
    shortestFirst(names)
      .slice(0, RESULTS_OF_A_KIND)
      .map((name) => ({ kind, text: name, href: addressOfName(name) }));
  const matchingFindings = matching(
    findings,
    typed,
    (finding) => `${finding.id} ${finding.rule} ${finding.job} ${finding.relation} ${finding.message}`,
  );
  return [
    ...matchingFindings
      .slice(0, RESULTS_OF_A_KIND)
      .map((finding) => ({ kind: finding.severity, text: finding.message, href: findingAddress(finding) })),
    ...named("DAG", [...pipeline.dags.keys()], dagAddress),
    ...named("team", teamsOf(pipeline), teamAddress),
    ...named(
      "job",
      jobs.map(({ id }) => id).filter((job) => !isHidden(job)),
      jobAddress,
    ),
    ...named("table", [...pipeline.tables.keys()], tableAddress),
  ];
}

/** @param {Pipeline} pipeline */
export function searchBox(pipeline) {
  const list = h("div.results", {
    id: "results",
    role: "listbox",
    hidden: true,
    mousedown: (/** @type {Event} */ event) => event.preventDefault(),
    click: close,
  });
  const attributes = {
    type: "search",
    id: "search",
    placeholder: "Search  /",
    "aria-label": "Search",
    autocomplete: "off",
  };
  const field = /** @type {HTMLInputElement} */ (
    h("input", {
      ...attributes,
      role: "combobox",
      "aria-controls": "results",
      input: show,
      focus: show,
      blur: hide,
      keydown,
    })
  );
  let active = 0;
  function show() {
    /**
     * @param {{ kind: string, text: string, href: string }} result
     * @param {number} index
     */
    const option = ({ kind, text, href }, index) =>
      h("a", { id: `result-${index}`, href, role: "option", tabindex: -1 }, pill(kind, kind), h("span", text));
    const results = field.value.trim() ? searchResults(pipeline, field.value).map(option) : [];
    list.replaceChildren(...(results.length ? results : [h("p.quiet", "Nothing matches.")]));
    list.hidden = !field.value.trim();
    moveTo(0);
  }
  /** @param {number} index */
  function moveTo(index) {
    const options = [...list.querySelectorAll("a")];
    active = (index + options.length) % options.length;
    for (const [position, option] of options.entries())
      option.setAttribute("aria-selected", String(position === active));
    options[active]?.scrollIntoView({ block: "nearest" });
    fillElement(
      field,
      { "aria-expanded": String(!list.hidden), "aria-activedescendant": options[active]?.id ?? "" },
      [],
    );
  }
  function hide() {
    list.hidden = true;
    field.setAttribute("aria-expanded", "false");
  }
  function close() {
    field.value = "";
    field.blur();
  }
  /** @param {KeyboardEvent} event */
  function keydown(event) {
    if (event.key === "Enter") list.querySelectorAll("a")[active]?.click();
    else if (event.key === "Escape") close();
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") moveTo(active + (event.key === "ArrowUp" ? -1 : 1));
    else return;
    event.preventDefault();
  }
  return h("div.search", field, list);
}
