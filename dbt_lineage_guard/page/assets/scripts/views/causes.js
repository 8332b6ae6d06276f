// Where to start: the causes, the most harmful first. The page's text and its addresses call a finding a gap.

import { addressWith, viewAddress } from "../address.js";
import { grouped } from "../collections.js";
import { emptyState, h, pill, withCode } from "../dom.js";
import { FILTERS, filteredCauses, isOurs } from "../filters.js";
import { isOpenErrorOrWarning } from "../pipeline.js";
import { counted, formatNumber, isHidden, sentence } from "../words.js";
import { causeDetail } from "./cause_detail.js";
import { choices, listAndDetail, notInTheReport, picker } from "./parts.js";

/** @import { State } from "../address.js" */
/** @import { FilteredCause } from "../filters.js" */
/** @import { Pipeline } from "../pipeline.js" */

const SECTIONS = ["To fix", "Ours to fix", "Others read us", "In the baseline", "Rejected", "For information"];

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 * @param {FilteredCause} filtered
 * @returns {string}
 */
function sectionOf(pipeline, state, { findings }) {
  const [worst] = findings;
  if (worst.state === "rejected") return "Rejected";
  if (worst.severity === "info") return "For information";
  if (worst.state === "baselined") return "In the baseline";
  if (!(state.team || state.dag || pipeline.report.is_masked)) return "To fix";
  return findings.some((finding) => isOurs(finding, state)) ? "Ours to fix" : "Others read us";
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function causesView(pipeline, state) {
  /** @param {FilteredCause} filtered */
  const section = (filtered) => sectionOf(pipeline, state, filtered);
  const sections = grouped(filteredCauses(pipeline, state), section);
  const causes = SECTIONS.flatMap((name) => sections.get(name) ?? []);
  /** @param {FilteredCause} filtered */
  const isNamed = ({ cause, findings }) => cause.id === state.gap || findings.some(({ id }) => id === state.gap);
  // A link or a search may lead to a gap that the filters leave out.
  const chosen = state.gap
    ? (causes.find(isNamed) ?? filteredCauses(pipeline, {}).find(isNamed))
    : causes.find(({ findings }) => isOpenErrorOrWarning(findings[0]));
  const list = choices(causes, chosen, (filtered) => ({
    href: addressWith({ gap: filtered.findings[0].id }),
    group: `${section(filtered)} · ${formatNumber(sections.get(section(filtered)).length)}`,
    content: causeRow(filtered),
  }));
  return listAndDetail(
    [h("div.filters", filterPickers(pipeline, state)), howMuchWasChecked(pipeline, state)],
    list,
    chosen ? causeDetail(pipeline, chosen, state) : withoutACause(pipeline, state),
  );
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
function filterPickers(pipeline, state) {
  return FILTERS.map(([key, label, valuesOf]) => {
    const others = filteredCauses(pipeline, { ...state, [key]: null });
    const counts = [...grouped(others, ({ findings }) => findings.flatMap(valuesOf))];
    const options = counts
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([value, matches]) => [value, `${value} (${formatNumber(matches.length)})`]);
    return picker(label, key, [["", "All"], ...options], state[key], { gap: null });
  });
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
function chosenJobs(pipeline, state) {
  const jobs = state.dag ? pipeline.jobsIn(state.dag) : pipeline.report.jobs.filter(({ id }) => !isHidden(id));
  return { total: jobs.length, unknown: jobs.filter((job) => job.unknown.length).length };
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
function howMuchWasChecked(pipeline, state) {
  const { total, unknown } = chosenJobs(pipeline, state);
  const reads = !state.dag && pipeline.report.coverage.reads_checked;
  const understood = `${formatNumber(total - unknown)} of ${counted(total, "job")} understood`;
  return (
    total &&
    h(
      "a.checked",
      { href: viewAddress({ view: "coverage" }) },
      h(
        "span.shares",
        h("span.good", { style: { flexGrow: total - unknown } }),
        unknown && h("span.warning", { style: { flexGrow: unknown } }),
      ),
      reads ? `${understood}, ${counted(reads, "read")} checked` : understood,
    )
  );
}

/** @param {FilteredCause} filtered */
function causeRow({ cause, findings }) {
  const [{ state, severity, rule }] = findings;
  const stale = findings.reduce((sum, { record }) => sum + (record?.stale_count ?? 0), 0);
  return [
    h(`span.dot.${state === "open" ? severity : ""}`, { title: severity }),
    h(
      "span.text",
      h("strong.summary", cause.summary),
      h(
        "span.rule",
        findings.length > 1 ? `${counted(findings.length, "gap")} · ${rule}` : rule,
        stale && pill(`${formatNumber(stale)} stale`, state === "rejected" ? "" : "error"),
      ),
    ),
  ];
}

/**
 * Says why no cause is shown. An empty list must not look like a clean result if little was checked.
 * @param {Pipeline} pipeline
 * @param {State} state
 */
function withoutACause(pipeline, state) {
  const { coverage, is_masked: isMasked } = pipeline.report;
  if (state.gap && isMasked)
    return emptyState(
      "That gap is not among those that you may see",
      "It may still be open, in a DAG that you may not read.",
    );
  if (state.gap) return emptyState("That gap is not in this report", "It may have been fixed since the link was made.");
  if (isMasked && !pipeline.dags.size)
    return emptyState("You may not read any DAG", "Ask for access to a DAG in Airflow, and its gaps will be here.");
  if (state.dag && !pipeline.dags.has(state.dag)) return notInTheReport(state.dag);
  if (coverage.nothing_to_check)
    return emptyState("Nothing was checked", h("p", withCode(sentence(coverage.nothing_to_check))));
  const { total, unknown } = chosenJobs(pipeline, state);
  const unchecked = h(
    "p",
    `${formatNumber(unknown)} of ${counted(total, "job")} could not be fully understood, and what is unknown was not checked. `,
    h("a", { href: viewAddress({ view: "coverage" }) }, "See why"),
  );
  return emptyState(
    state.team || state.rule
      ? "No open error or warning matches these filters"
      : `No open gaps${state.dag ? ` in ${state.dag}` : ""}`,
    unknown ? unchecked : `${counted(total, "job")} checked, with nothing left unknown.`,
  );
}
