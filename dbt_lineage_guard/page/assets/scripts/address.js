// The whole state of the page is in its address, so any state can be linked to.

import { h } from "./dom.js";
import { HIDDEN_DAG, isHidden, shortName } from "./words.js";

/** @import { Finding } from "./report_types.js" */

/** @typedef {Record<string, string | null | undefined>} State */

export function currentState() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {State} state */
export function addressOf(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

/** @param {State} changes */
export function addressWith(changes) {
  return addressOf({ ...currentState(), ...changes });
}

/**
 * The address of another view, with the team and DAG filters as they are.
 * @param {State} state
 */
export function viewAddress(state) {
  const { team, dag } = currentState();
  return addressOf({ view: state.view, team, dag, ...state });
}

/** @param {Finding} finding */
export function findingAddress(finding) {
  return viewAddress({ view: "gaps", gap: finding.id });
}

/** @param {string} job */
export function jobAddress(job) {
  return isHidden(job) ? null : viewAddress({ view: "impact", job });
}

/** @param {string} table */
export function tableAddress(table) {
  return viewAddress({ view: "impact", table });
}

/** @param {string} dag */
export function dagAddress(dag) {
  return dag === HIDDEN_DAG ? null : viewAddress({ view: "owners", dag });
}

/** @param {string} team */
export function teamAddress(team) {
  return viewAddress({ view: "owners", by: "team", team });
}

/** @param {string} job */
export function jobLink(job) {
  return isHidden(job) ? h("em.masked", "a job that you may not see") : h("a.name", { href: jobAddress(job) }, job);
}

/** @param {string} table */
export function tableLink(table) {
  return h("a.name", { href: tableAddress(table), title: table }, shortName(table));
}

/** @param {string} team */
export function teamLink(team) {
  return team && h("a", { href: teamAddress(team) }, team);
}
