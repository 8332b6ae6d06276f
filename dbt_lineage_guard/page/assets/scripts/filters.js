// The team, DAG and rule filters. A finding concerns both of its ends.

import { blamedWriters } from "./pipeline.js";
import { dagOf, isHidden } from "./words.js";

/** @import { State } from "./address.js" */
/** @import { Pipeline } from "./pipeline.js" */
/** @import { Cause, Finding } from "./report_types.js" */

/** @typedef {{ cause: Cause, findings: Finding[] }} FilteredCause Its findings that match, the worst first. */

/**
 * Each filter's key in the address, its label, and a finding's values.
 * @type {[string, string, (finding: Finding) => string[]][]}
 */
export const FILTERS = [
  ["team", "Team", (finding) => [finding.team, finding.relation_team]],
  [
    "dag",
    "DAG",
    (finding) => [finding.job, ...blamedWriters(finding)].filter((job) => job && !isHidden(job)).map(dagOf),
  ],
  ["rule", "Rule", (finding) => [finding.rule]],
];

/**
 * The causes with a finding that matches, in the report's order.
 * @param {Pipeline} pipeline
 * @param {State} state
 * @returns {FilteredCause[]}
 */
export function filteredCauses(pipeline, state) {
  const active = FILTERS.filter(([key]) => state[key]);
  /** @param {Finding} finding */
  const matches = (finding) => active.every(([key, , valuesOf]) => valuesOf(finding).includes(state[key]));
  return pipeline.causes
    .map((cause) => ({ cause, findings: cause.findings.map((id) => pipeline.findings.get(id)).filter(matches) }))
    .filter(({ findings }) => findings.length);
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function filteredFindings(pipeline, state) {
  return filteredCauses(pipeline, state).flatMap(({ findings }) => findings);
}

/**
 * Whether the job at fault is one of the chosen team and DAG, and not hidden.
 * @param {Finding} finding
 * @param {State} state
 */
export function isOurs({ job, team }, state) {
  if (job && isHidden(job)) return false;
  return (!state.team || team === state.team) && (!state.dag || (Boolean(job) && dagOf(job) === state.dag));
}
