// One box that finds gaps, DAGs, teams, jobs and tables.

const RESULTS_OF_A_KIND = 5;

function searchResults(estate, typed) {
  const { findings, jobs } = estate.report;
  const shortestFirst = (names) => matching(names, typed, String).sort((a, b) => a.length - b.length);
  const named = (kind, names, addressOfName) =>
    shortestFirst(names)
      .slice(0, RESULTS_OF_A_KIND)
      .map((name) => ({ kind, text: name, href: addressOfName(name) }));
  const gaps = matching(
    findings,
    typed,
    (each) => `${each.id} ${each.rule} ${each.job} ${each.relation} ${each.message}`,
  );
  return [
    ...gaps
      .slice(0, RESULTS_OF_A_KIND)
      .map((each) => ({ kind: each.severity, text: each.message, href: gapAddress(each) })),
    ...named("DAG", [...estate.dags.keys()], dagAddress),
    ...named("team", teamsOf(estate), teamAddress),
    ...named(
      "job",
      jobs.map(({ id }) => id).filter((job) => !isHidden(job)),
      jobAddress,
    ),
    ...named("table", [...estate.tables.keys()], tableAddress),
  ];
}

function searchBox(estate) {
  const list = h("div.results", {
    id: "results",
    role: "listbox",
    hidden: true,
    mousedown: (event) => event.preventDefault(),
    click: close,
  });
  const attributes = {
    type: "search",
    id: "search",
    placeholder: "Search  /",
    "aria-label": "Search",
    autocomplete: "off",
  };
  const field = h("input", {
    ...attributes,
    role: "combobox",
    "aria-controls": "results",
    input: show,
    focus: show,
    blur: hide,
    keydown,
  });
  let active = 0;
  function show() {
    const option = ({ kind, text, href }, index) =>
      h("a", { id: `result-${index}`, href, role: "option", tabindex: -1 }, pill(kind, kind), h("span", text));
    const results = field.value.trim() ? searchResults(estate, field.value).map(option) : [];
    list.replaceChildren(...(results.length ? results : [h("p.quiet", "Nothing matches.")]));
    list.hidden = !field.value.trim();
    moveTo(0);
  }
  function moveTo(index) {
    const options = [...list.querySelectorAll("a")];
    active = (index + options.length) % options.length;
    options.forEach((option, place) => option.setAttribute("aria-selected", place === active));
    options[active]?.scrollIntoView({ block: "nearest" });
    filled(field, { "aria-expanded": String(!list.hidden), "aria-activedescendant": options[active]?.id ?? "" }, []);
  }
  function hide() {
    list.hidden = true;
    field.setAttribute("aria-expanded", "false");
  }
  function close() {
    field.value = "";
    field.blur();
  }
  function keydown(event) {
    if (event.key === "Enter") list.querySelectorAll("a")[active]?.click();
    else if (event.key === "Escape") close();
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") moveTo(active + (event.key === "ArrowUp" ? -1 : 1));
    else return;
    event.preventDefault();
  }
  return h("div.search", field, list);
}
