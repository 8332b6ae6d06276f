// The findings, worst first, and the filters. The page's text and its addresses call a finding a gap.

import { addressOf, addressWith } from "../address.js";
import { grouped } from "../collections.js";
import { emptyState, h, pill, withCode } from "../dom.js";
import { blamedWriters, isOpenErrorOrWarning } from "../pipeline.js";
import { counted, dagOf, formatNumber, isHidden, sentence, shortName, taskOf } from "../words.js";
import { findingDetail } from "./finding_detail.js";
import { choices, listAndDetail, notInTheReport, picker } from "./parts.js";

/** @import { State } from "../address.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { Finding } from "../report_types.js" */

const FINDING_GROUPS = /** @type {const} */ (["Errors", "Warnings", "In the baseline", "Rejected", "For information"]);

/** @param {Finding} finding */
function groupOf(finding) {
  if (finding.state === "rejected") return "Rejected";
  if (finding.severity === "info") return "For information";
  return finding.state === "baselined" ? "In the baseline" : finding.severity === "error" ? "Errors" : "Warnings";
}

/**
 * Each filter's key in the address, its label, and a finding's values. A finding concerns both of its ends.
 * @type {[string, string, (finding: Finding) => string[]][]}
 */
const FINDING_FILTERS = [
  ["team", "Team", (finding) => [finding.team, finding.relation_team]],
  [
    "dag",
    "DAG",
    (finding) => [finding.job, ...blamedWriters(finding)].filter((job) => job && !isHidden(job)).map(dagOf),
  ],
  ["rule", "Rule", (finding) => [finding.rule]],
];

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 * @param {string} [except]
 */
export function filteredFindings(pipeline, state, except) {
  const active = FINDING_FILTERS.filter(([key]) => state[key] && key !== except);
  return pipeline.report.findings.filter((finding) =>
    active.every(([key, , valuesOf]) => valuesOf(finding).includes(state[key])),
  );
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function findingsView(pipeline, state) {
  const groups = grouped(filteredFindings(pipeline, state), groupOf);
  const findings = FINDING_GROUPS.flatMap((name) => groups.get(name) ?? []);
  const chosen = state.gap
    ? pipeline.report.findings.find(({ id }) => id === state.gap)
    : findings.find(isOpenErrorOrWarning);
  const controls = FINDING_FILTERS.map(([key, label, valuesOf]) => {
    const counts = [...grouped(filteredFindings(pipeline, state, key), valuesOf)].sort(([a], [b]) =>
      a.localeCompare(b),
    );
    const options = counts.map(([value, matches]) => [value, `${value} (${formatNumber(matches.length)})`]);
    return picker(label, key, [["", "All"], ...options], state[key], { gap: null });
  });
  const list = choices(findings, chosen, (finding) => ({
    href: addressWith({ gap: finding.id }),
    group: `${groupOf(finding)} · ${formatNumber(groups.get(groupOf(finding)).length)}`,
    content: findingRow(finding),
  }));
  return listAndDetail(
    h("div.filters", controls),
    list,
    chosen ? findingDetail(pipeline, chosen) : withoutAFinding(pipeline, state),
  );
}

/** @param {Finding} finding */
function findingRow({ job, relation, rule, severity, state, record, chain }) {
  const reader = job ? (isHidden(job) ? taskOf(job) : job) : chain[0];
  return [
    h(`span.dot.${state === "open" ? severity : ""}`, { title: severity }),
    h(
      "span.text",
      h("strong", relation ? shortName(relation) : (reader ?? rule)),
      relation && h("span", `read by ${reader}`),
      h("span.rule", rule, record?.stale_count > 0 && pill(`${formatNumber(record.stale_count)} stale`, "error")),
    ),
  ];
}

/**
 * Says why no finding is shown. An empty list must not look like a clean result if little was checked.
 * @param {Pipeline} pipeline
 * @param {State} state
 */
function withoutAFinding(pipeline, state) {
  const { coverage } = pipeline.report;
  /** @param {string} text */
  const toCoverage = (text) =>
    h("p", `${text} `, h("a", { href: addressOf({ view: "coverage", dag: state.dag }) }, "See why"));
  if (state.gap) return emptyState("That gap is not in this report", "It may have been fixed since the link was made.");
  if (state.dag && !pipeline.dags.has(state.dag)) return notInTheReport(state.dag);
  if (coverage.nothing_to_check)
    return emptyState("Nothing was checked", h("p", withCode(sentence(coverage.nothing_to_check))));
  const jobs = state.dag ? pipeline.jobsIn(state.dag) : pipeline.report.jobs.filter(({ id }) => !isHidden(id));
  const unknown = jobs.filter((job) => job.unknown.length).length;
  return emptyState(
    state.team || state.rule
      ? "No open error or warning matches these filters"
      : `No open gaps${state.dag ? ` in ${state.dag}` : ""}`,
    unknown
      ? toCoverage(
          `${formatNumber(unknown)} of ${counted(jobs.length, "job")} could not be fully understood, and what is unknown was not checked.`,
        )
      : `${counted(jobs.length, "job")} checked, with nothing left unknown.`,
  );
}
