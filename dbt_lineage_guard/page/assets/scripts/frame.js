// The frame around the views: tabs, notices and keys.

import { currentState, viewAddress } from "./address.js";
import { copyButton, emptyState, facts, findAll, h, pill } from "./dom.js";
import { filteredCauses } from "./filters.js";
import { hostWindow, readRelationships, shareableAddress, switchTheme } from "./host.js";
import { isOpenErrorOrWarning } from "./pipeline.js";
import { searchBox } from "./search.js";
import { causesView } from "./views/causes.js";
import { coverageView } from "./views/coverage.js";
import { impactView } from "./views/impact.js";
import { levelsView } from "./views/levels.js";
import { ownersView } from "./views/owners.js";
import { relationshipsView } from "./views/relationships.js";
import { counted, duration, formatNumber, formatTime } from "./words.js";

/** @import { State } from "./address.js" */
/** @import { Answer } from "./host.js" */
/** @import { Pipeline } from "./pipeline.js" */
/** @import { Report } from "./report_types.js" */

/** @type {Map<string, [title: string, show: (pipeline: Pipeline, state: State) => HTMLElement]>} */
const VIEWS = new Map([
  ["gaps", ["Gaps", causesView]],
  ["owners", ["DAGs and teams", ownersView]],
  ["impact", ["Impact", impactView]],
  ["levels", ["Levels", levelsView]],
  ["relationships", ["Relationships", relationshipsView]],
  ["coverage", ["Coverage", coverageView]],
]);

export function brand() {
  return h(
    "h1",
    h("img", { src: document.querySelector("link[rel=icon]").getAttribute("href"), alt: "" }),
    h("span", "Lineage Guard"),
  );
}

/**
 * @param {Pipeline} pipeline
 * @param {HTMLElement} tabs
 */
function topBar(pipeline, tabs) {
  const age = pipeline.age_seconds;
  // Without a stamp, the server knows only when the file was put in its place.
  const verb = pipeline.report.created_at ? "Made" : "Published";
  const made =
    age != null &&
    h(
      "span.age",
      { title: formatTime(pipeline.report.created_at) },
      age < 90 ? `${verb} just now` : `${verb} ${duration(age)} ago`,
    );
  const tools = h(
    "div.tools",
    made,
    searchBox(pipeline),
    copyButton("Copy link", shareableAddress),
    h("button", { click: () => download(pipeline.report), title: "Download this report as JSON" }, "JSON"),
    !hostWindow() && h("button", { click: switchTheme, "aria-label": "Switch theme", title: "Switch theme" }, "◐"),
    h("button", { popovertarget: "keys", "aria-label": "Keyboard shortcuts", title: "Keyboard shortcuts" }, "?"),
  );
  const keys = facts(
    ["/", "Search"],
    ["j, k", "Next and previous in the list"],
    ["1 to 6", "Go to a view"],
    ["Tab", "Through links and graphs"],
    ["?", "This help"],
  );
  return h(
    "header.top",
    !hostWindow() && brand(),
    tabs,
    tools,
    h("div.card", { id: "keys", popover: true }, h("h3", "Keys"), keys),
  );
}

/** @param {Report} report */
async function download(report) {
  await readRelationships(report);
  const href = URL.createObjectURL(new Blob([JSON.stringify(report)], { type: "application/json" }));
  h("a", { href, download: "lineage-guard-report.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Answer} answer */
function notices({ report, age_seconds: age, max_age_seconds: maxAge }) {
  const { failed_files: failed, has_hidden_failures: hasHiddenFailures } = report.coverage;
  const why = () => h("a", { href: viewAddress({ view: "coverage" }) }, "See why");
  return [
    age > maxAge &&
      h(
        "p.notice.warning",
        `This report is ${duration(age)} old, so the DAGs may have changed since. Check the job that publishes it.`,
      ),
    (failed.length || hasHiddenFailures) &&
      h(
        "p.notice.warning",
        `The check is incomplete: ${failed.length ? counted(failed.length, "DAG file") : "some DAG files"} failed to load. `,
        why(),
      ),
    report.coverage.not_production?.length &&
      h("p.notice.warning", "The check is incomplete: what was loaded is not production's pipeline. ", why()),
    report.is_masked &&
      h(
        "p.notice",
        report.dags.length
          ? "You see only the DAGs that you may read. Other DAGs' jobs and tables are hidden, and left out of every count."
          : "You may not read any DAG in this report.",
      ),
  ];
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 * @param {string} current
 */
function tabLinks(pipeline, state, current) {
  // The count is of causes, and follows the filters.
  const open = filteredCauses(pipeline, state)
    .map(({ findings }) => findings[0])
    .filter(isOpenErrorOrWarning);
  const badge =
    open.length &&
    pill(formatNumber(open.length), open.some(({ severity }) => severity === "error") ? "error" : "warning");
  return [...VIEWS].map(([view, [title]]) =>
    h(
      "a",
      { href: viewAddress({ view }), "aria-current": view === current && "page" },
      title,
      view === "gaps" && badge,
    ),
  );
}

/**
 * @param {Pipeline} pipeline
 * @param {HTMLElement} app
 */
export function showReport(pipeline, app) {
  const tabs = h("nav.tabs", { "aria-label": "Views" });
  const main = h("main");
  async function render() {
    if (currentState().view === "relationships") await readRelationships(pipeline.report);
    const state = currentState();
    const view = VIEWS.has(state.view) ? state.view : "gaps";
    keepingThePlace(main, () => {
      tabs.replaceChildren(...tabLinks(pipeline, state, view));
      main.replaceChildren(orProblem(() => VIEWS.get(view)[1](pipeline, state)));
    });
  }
  app.replaceChildren(topBar(pipeline, tabs), h("div", notices(pipeline)), main);
  render();
  addEventListener("hashchange", render);
  addEventListener("keydown", onKey);
}

/**
 * The view, or a message if making it fails: only a report's outline is checked before it gets here.
 * @param {() => HTMLElement} make
 */
function orProblem(make) {
  try {
    return make();
  } catch (error) {
    console.error(error);
    return emptyState(
      "This part of the report cannot be shown",
      "The report may be damaged. Make it again with lineage-guard report.",
      h("p.quiet", String(error)),
    );
  }
}

/**
 * Replaces the view, and keeps the list's scroll position and the keyboard's place.
 * @param {HTMLElement} main
 * @param {() => void} replace
 */
function keepingThePlace(main, replace) {
  const focused = /** @type {HTMLInputElement} */ (document.activeElement);
  const scrolled = main.querySelector(".choices")?.scrollTop ?? 0;
  const area = focused.closest(".tabs")
    ? ".tabs [aria-current]"
    : focused.closest(".choices")
      ? ".choice[aria-current]"
      : ".detail";
  replace();
  main.querySelector(".choices")?.scrollTo(0, scrolled);
  revealChoice(main.querySelector(".choice[aria-current]"));
  if (focused.isConnected) return;
  const twin = focused.name && main.querySelector(`[name="${focused.name}"]`);
  // The old box is put back, so that typing goes on where it was.
  if (twin && focused.type === "search") twin.replaceWith(focused);
  const target = /** @type {HTMLElement} */ (focused.isConnected ? focused : twin || document.querySelector(area));
  target?.focus({ preventScroll: true });
}

/**
 * Scrolls the list to a choice. scrollIntoView would also scroll Airflow's page around the frame.
 * @param {Element | null} choice
 */
function revealChoice(choice) {
  const list = choice?.closest(".choices");
  if (!list) return;
  const [inner, outer] = [choice, list].map((element) => element.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) list.scrollBy(0, inner.top - outer.top - outer.height / 2);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const target = /** @type {Element} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, select, textarea")) return;
  const arrows = target.closest(".choices") ? { ArrowDown: 1, ArrowUp: -1 } : {};
  /** @type {Record<string, number>} */
  const steps = { j: 1, k: -1, ...arrows };
  const step = steps[event.key];
  if (step) stepThroughChoices(step);
  else if (event.key === "/") document.getElementById("search").focus();
  else if (event.key === "?") document.getElementById("keys").togglePopover();
  else if (/^[1-6]$/.test(event.key)) findAll(".tabs a")[Number(event.key) - 1].click();
  else return;
  event.preventDefault();
}

/** @param {number} step */
function stepThroughChoices(step) {
  const neighbour = () => {
    const all = findAll(".choice");
    const focused = all.indexOf(/** @type {HTMLElement} */ (document.activeElement));
    return all[(focused < 0 ? all.findIndex((choice) => choice.hasAttribute("aria-current")) : focused) + step];
  };
  if (!neighbour()) findAll(`.choices > .more:${step > 0 ? "last" : "first"}-child:not([hidden])`)[0]?.click();
  const next = neighbour();
  next?.focus({ preventScroll: true });
  next?.click();
}
