// Names and numbers as people read them.

/** @import { Dag, Job } from "./report_types.js" */

// The DAG of the stand-ins for jobs that the user may not see.
export const HIDDEN_DAG = "(hidden)";

/** @param {number} count */
export function formatNumber(count) {
  return count.toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const size = Math.abs(seconds);
  if (size < 10) return `${Number(size.toFixed(1))} s`;
  if (size < 90) return `${Math.round(size)} s`;
  if (size < 90 * 60) return `${Math.round(size / 60)} min`;
  return size < 48 * 3600 ? `${Number((size / 3600).toFixed(1))} h` : `${Math.round(size / 86400)} days`;
}

/** @param {string} iso */
export function formatTime(iso) {
  return iso ? `${iso.slice(0, 16).replace("T", " ")} UTC` : "";
}

/** @param {string} text */
export function sentence(text) {
  return ended(text[0].toUpperCase() + text.slice(1));
}

/** @param {string} text */
export function ended(text) {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** @param {string} text */
export function shellWord(text) {
  return /^[\w.:][\w.:-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {string} job */
export function dagOf(job) {
  return job.slice(0, job.indexOf(":"));
}

/** @param {string} job */
export function isHidden(job) {
  return dagOf(job) === HIDDEN_DAG;
}

/** @param {string} job */
export function taskOf(job) {
  return isHidden(job) ? "Hidden job" : job.slice(job.indexOf(":") + 1);
}

/**
 * TaskFlow's classes as their decorators are written.
 * @param {Job} job
 */
export function operatorOf(job) {
  const kind = /^_(Python|Bash|SQL)DecoratedOperator$/.exec(job.operator)?.[1].toLowerCase();
  return kind ? (kind === "python" ? "@task" : `@task.${kind}`) : job.operator;
}

/** @param {string} dag */
export function dagName(dag) {
  return dag === HIDDEN_DAG ? "DAGs that you may not read" : dag;
}

/**
 * A table's name without its database. That of files is whole.
 * @param {string} relation
 */
export function shortName(relation) {
  return isLocation(relation) ? relation : relation.split(".").slice(-2).join(".");
}

/** @param {string} relation */
export function isLocation(relation) {
  return relation.includes("://") || relation.startsWith("@");
}

/** @param {Dag} dag */
export function scheduleOf(dag) {
  const ways = [dag.clock, ...dag.started_by.map((way) => `by ${way}`)].filter(Boolean);
  return dag.paused ? "paused" : ways.join(", ") || "on demand";
}

/** @param {string} uniqueId */
export function nodeName(uniqueId) {
  return uniqueId.split(".").slice(2).join(".");
}
