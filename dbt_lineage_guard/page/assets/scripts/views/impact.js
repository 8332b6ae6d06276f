// A table or a job, lit up in both graphs.

const DRAWN = { usual: 12, more: 48 };

function impactView(estate, state) {
  const isOfJobs = Boolean(state.job) || (!state.table && state.of === "jobs");
  const key = isOfJobs ? "job" : "table";
  const names = isOfJobs ? [...estate.jobs.keys()].filter((job) => !isHidden(job)) : [...estate.tables.keys()];
  const shown = matching(names, state.find, String);
  const worst = filteredGaps(estate, { dag: state.dag }).find((finding) => finding.relation)?.relation;
  const chosen = state[key] ?? (shown.includes(worst) ? worst : shown[0]);
  const controls = [
    toggle(
      ["Tables", addressOf({ view: "impact" }), !isOfJobs],
      ["Jobs", addressOf({ view: "impact", of: "jobs" }), isOfJobs],
    ),
    narrowing(`Find a ${key}`, state),
  ];
  const list = choices(shown, chosen, (name) => ({
    href: addressWith({ [key]: name }),
    content: isOfJobs
      ? choiceText(taskOf(name), dagOf(name))
      : choiceText(shortName(name), `${estate.tables.get(name).kind} · ${name}`),
  }));
  const detail = !chosen
    ? blank(`No ${key}`)
    : names.includes(chosen)
      ? impactDetail(estate, { [key]: chosen }, state)
      : notInTheReport(chosen);
  return listAndDetail(controls, list, detail);
}

function impactDetail(estate, target, state) {
  const isUpstream = state.towards === "upstream";
  const name = target.job ?? target.table;
  const subject = target.job ? estate.jobs.get(name) : estate.tables.get(name);
  const reach = reachOf(estate, target, isUpstream);
  const most = state.size === "more" ? DRAWN.more : DRAWN.usual;
  const sketches = [scheduleOfReach(estate, reach, most), lineageOfReach(estate, reach, target, most)];
  if (state.size) sketches.forEach((sketch) => sketch.restIsContext());
  const tables = [...reach.tables.keys()].filter((each) => !reach.own.includes(each));
  const unknown = estate.report.jobs.filter((job) => job.unknown.length).length;
  const sizeLink = h(
    "a",
    { href: addressWith({ ...target, size: state.size ? null : "more" }) },
    state.size ? "Draw fewer" : "Draw more",
  );
  return [
    heading(
      [
        pill(subject.kind ?? operatorOf(subject)),
        subject.team && h("span", "team ", teamLink(subject.team)),
        place(subject.location),
        target.job && airflowLink(estate, dagOf(name), taskOf(name)),
      ],
      name,
      toggle(
        ["What it affects", addressWith({ ...target, towards: null }), !isUpstream],
        ["What feeds it", addressWith({ ...target, towards: "upstream" }), isUpstream],
      ),
    ),
    tiles(
      [isUpstream ? "Tables and views that feed it" : "Tables and views affected", number(tables.length)],
      [isUpstream ? "Jobs that feed it" : "Jobs affected", number(reach.jobs.length)],
      [
        isUpstream ? "Of those, not waited for" : "Of those, not waiting",
        number(reach.missed.length),
        reach.missed.length ? "error" : "",
      ],
    ),
    h(
      "div.panes",
      graphPane("Schedule", "what waits for what", sketches[0]),
      graphPane("Data lineage", "what reads what", sketches[1]),
    ),
    legend(
      ["focus", "chosen"],
      ["good", "shares its data, and is ordered with it"],
      ["error", "shares its data, with a wait missing"],
    ),
    (state.size || sketches.some((sketch) => sketch.nodes.size > sketch.essential)) && h("p", sizeLink),
    unknown &&
      h(
        "p.caution",
        `${counted(unknown, "job")} with unknown tables could also be involved. `,
        h("a", { href: addressOf({ view: "coverage" }) }, "See which"),
      ),
    reach.jobs.length && affectedJobs(estate, reach),
    tables.length && card("Tables and views", h("p.tables-reached", firstFew(tables, tableLink, 30))),
    card(
      "Follow a delay, a failure or a column",
      codeBlock(`lineage-guard impact ${shellWord(name)} ${isUpstream ? "--upstream" : "--event late"}`),
    ),
  ];
}

function affectedJobs(estate, reach) {
  const missed = new Set(reach.missed);
  const gapsOf = lookUp(reach.gaps, (read) => (reach.isUpstream ? read.writers : read.job));
  const row = (job) => {
    const findings = gapsOf(job).map(estate.findingFor).filter(Boolean);
    return [
      jobWithAirflow(estate, job),
      teamLink(estate.jobs.get(job).team),
      missed.has(job) ? pill("wait missing", "error") : pill("ordered", "good"),
      firstFew(findings, (finding) => h("a.name", { href: gapAddress(finding) }, shortName(finding.relation)), 2),
    ];
  };
  return card(
    "Jobs",
    tableOf(["Job", "Team", "Schedule", "Gaps"], distinct([...missed, ...reach.jobs]), row, { size: 20 }),
  );
}
