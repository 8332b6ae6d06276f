// The findings, worst first, and the filters.

const GAP_GROUPS = ["Errors", "Warnings", "In the baseline", "Rejected", "For information"];

function groupOf(finding) {
  if (finding.state === "rejected") return "Rejected";
  if (finding.severity === "info") return "For information";
  return finding.state === "baselined" ? "In the baseline" : finding.severity === "error" ? "Errors" : "Warnings";
}

/** A gap concerns both of its ends. */
const GAP_FILTERS = [
  ["team", "Team", (finding) => [finding.team, finding.relation_team]],
  [
    "dag",
    "DAG",
    (finding) => [finding.job, ...blamedWriters(finding)].filter((job) => job && !isHidden(job)).map(dagOf),
  ],
  ["rule", "Rule", (finding) => [finding.rule]],
];

function filteredGaps(estate, state, except) {
  const active = GAP_FILTERS.filter(([key]) => state[key] && key !== except);
  return estate.report.findings.filter((finding) =>
    active.every(([key, , valuesOf]) => valuesOf(finding).includes(state[key])),
  );
}

function gapsView(estate, state) {
  const groups = grouped(filteredGaps(estate, state), groupOf);
  const findings = GAP_GROUPS.flatMap((name) => groups.get(name) ?? []);
  const chosen = state.gap ? estate.report.findings.find(({ id }) => id === state.gap) : findings.find(isOpenGap);
  const controls = GAP_FILTERS.map(([key, label, valuesOf]) => {
    const counts = [...grouped(filteredGaps(estate, state, key), valuesOf)].sort(([a], [b]) => a.localeCompare(b));
    const options = counts.map(([value, each]) => [value, `${value} (${number(each.length)})`]);
    return picker(label, key, [["", "All"], ...options], state[key], { gap: null });
  });
  const list = choices(findings, chosen, (finding) => ({
    href: addressWith({ gap: finding.id }),
    group: `${groupOf(finding)} · ${number(groups.get(groupOf(finding)).length)}`,
    content: gapRow(finding),
  }));
  return listAndDetail(
    h("div.filters", controls),
    list,
    chosen ? gapDetail(estate, chosen) : withoutAGap(estate, state),
  );
}

function gapRow({ job, relation, rule, severity, state, record, chain }) {
  const reader = job ? (isHidden(job) ? taskOf(job) : job) : chain[0];
  return [
    h(`span.dot.${state === "open" ? severity : ""}`, { title: severity }),
    h(
      "span.text",
      h("strong", relation ? shortName(relation) : (reader ?? rule)),
      relation && h("span", `read by ${reader}`),
      h("span.rule", rule, record?.stale_count > 0 && pill(`${number(record.stale_count)} stale`, "error")),
    ),
  ];
}

/** An empty list must not look like a clean result if little was checked. */
function withoutAGap(estate, state) {
  const { coverage } = estate.report;
  const toCoverage = (text) =>
    h("p", `${text} `, h("a", { href: addressOf({ view: "coverage", dag: state.dag }) }, "See why"));
  if (state.gap) return blank("That gap is not in this report", "It may have been fixed since the link was made.");
  if (state.dag && !estate.dags.has(state.dag)) return notInTheReport(state.dag);
  if (coverage.nothing_to_check)
    return blank("Nothing was checked", h("p", withCode(sentence(coverage.nothing_to_check))));
  const jobs = state.dag ? estate.jobsIn(state.dag) : estate.report.jobs.filter(({ id }) => !isHidden(id));
  const unknown = jobs.filter((job) => job.unknown.length).length;
  return blank(
    state.team || state.rule
      ? "No open error or warning matches these filters"
      : `No open gaps${state.dag ? ` in ${state.dag}` : ""}`,
    unknown
      ? toCoverage(
          `${number(unknown)} of ${counted(jobs.length, "job")} could not be fully understood, and what is unknown was not checked.`,
        )
      : `${counted(jobs.length, "job")} checked, with nothing left unknown.`,
  );
}
