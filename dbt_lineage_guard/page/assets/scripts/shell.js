// The frame around the views: tabs, notices and keys.

function views() {
  return new Map([
    ["gaps", ["Gaps", gapsView]],
    ["owners", ["DAGs and teams", ownersView]],
    ["impact", ["Impact", impactView]],
    ["levels", ["Levels", levelsView]],
    ["relationships", ["Relationships", relationshipsView]],
    ["coverage", ["Coverage", coverageView]],
  ]);
}

function brand() {
  return h("h1", h("img", { src: document.querySelector("link[rel=icon]").href, alt: "" }), h("span", "Lineage Guard"));
}

function topBar(estate, tabs) {
  const age = estate.age_seconds;
  const made =
    age != null &&
    h(
      "span.age",
      { title: moment(estate.report.created_at) },
      age < 90 ? "Made just now" : `Made ${duration(age)} ago`,
    );
  const tools = h(
    "div.tools",
    made,
    searchBox(estate),
    copyButton("Copy link", shareableAddress),
    h("button", { click: () => download(estate.report), title: "Download this report as JSON" }, "JSON"),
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

async function download(report) {
  await readRelationships(report);
  const href = URL.createObjectURL(new Blob([JSON.stringify(report)], { type: "application/json" }));
  h("a", { href, download: "lineage-guard-report.json" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function notices({ report, age_seconds: age, max_age_seconds: maxAge }) {
  const { failed_files: failed, has_hidden_failures: hasHiddenFailures } = report.coverage;
  const why = h("a", { href: addressOf({ view: "coverage" }) }, "See why");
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
        why,
      ),
    report.is_masked &&
      h(
        "p.notice",
        report.dags.length
          ? "You see only the DAGs that you may read. Jobs of other DAGs are hidden."
          : "You may not read any DAG in this report.",
      ),
  ];
}

function tabLinks(estate, state, current) {
  // The chosen DAG stays chosen from view to view. The count follows the filters.
  const open = filteredGaps(estate, state).filter(isOpenGap);
  const badge =
    open.length && pill(number(open.length), open.some(({ severity }) => severity === "error") ? "error" : "warning");
  return [...views()].map(([view, [title]]) =>
    h(
      "a",
      { href: addressOf({ view, dag: state.dag }), "aria-current": view === current && "page" },
      title,
      view === "gaps" && badge,
    ),
  );
}

function showEstate(estate, app) {
  const tabs = h("nav.tabs", { "aria-label": "Views" });
  const main = h("main");
  async function render() {
    if (currentState().view === "relationships") await readRelationships(estate.report);
    const state = currentState();
    const view = views().has(state.view) ? state.view : "gaps";
    keepingThePlace(main, () => {
      tabs.replaceChildren(...tabLinks(estate, state, view));
      main.replaceChildren(orProblem(() => views().get(view)[1](estate, state)));
    });
  }
  app.replaceChildren(topBar(estate, tabs), h("div", notices(estate)), main);
  render();
  addEventListener("hashchange", render);
  addEventListener("keydown", onKey);
}

/** The outline of a report is checked before it gets here, but not every field. */
function orProblem(make) {
  try {
    return make();
  } catch (error) {
    console.error(error);
    return blank(
      "This part of the report cannot be shown",
      "The report may be damaged. Make it again with lineage-guard report.",
      h("p.quiet", String(error)),
    );
  }
}

/** A view is made afresh for each state. The list keeps its scroll position, and the keyboard its place. */
function keepingThePlace(main, replace) {
  const focused = document.activeElement;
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
  (focused.isConnected ? focused : twin || document.querySelector(area))?.focus({ preventScroll: true });
}

/** scrollIntoView would also scroll Airflow's page around the frame. */
function revealChoice(choice) {
  const list = choice?.closest(".choices");
  if (!list) return;
  const [inner, outer] = [choice, list].map((element) => element.getBoundingClientRect());
  if (inner.top < outer.top || inner.bottom > outer.bottom) list.scrollBy(0, inner.top - outer.top - outer.height / 2);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
  const arrows = event.target.closest(".choices") ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = { j: 1, k: -1, ...arrows }[event.key];
  if (step) stepThroughChoices(step);
  else if (event.key === "/") document.getElementById("search").focus();
  else if (event.key === "?") document.getElementById("keys").togglePopover();
  else if (/^[1-6]$/.test(event.key)) document.querySelectorAll(".tabs a")[event.key - 1].click();
  else return;
  event.preventDefault();
}

function stepThroughChoices(step) {
  const neighbour = () => {
    const all = [...document.querySelectorAll(".choice")];
    const focused = all.indexOf(document.activeElement);
    return all[(focused < 0 ? all.findIndex((choice) => choice.hasAttribute("aria-current")) : focused) + step];
  };
  if (!neighbour())
    document.querySelector(`.choices > .more:${step > 0 ? "last" : "first"}-child:not([hidden])`)?.click();
  const next = neighbour();
  next?.focus({ preventScroll: true });
  next?.click();
}
