// The report, with the look-ups that the views share.

import { byId, distinct, lookUp } from "./collections.js";

/** @import { Answer } from "./host.js" */
/** @import { Cause, Finding, Flow, Read, Report } from "./report_types.js" */

/** @typedef {ReturnType<typeof pipelineOf>} Pipeline */

/** @param {Finding} finding */
export function isOpenErrorOrWarning(finding) {
  return finding.state === "open" && finding.severity !== "info";
}

/**
 * Whether its job is one of the table's writers, rather than a reader.
 * @param {Finding} finding
 */
export function isAboutAWrite(finding) {
  return ["write-race", "unsafe-retry"].includes(finding.rule);
}

/**
 * A report of an earlier release has no causes, so each finding stands for its own.
 * @param {Report} report
 * @returns {Cause[]}
 */
function causesOf(report) {
  /** @param {Finding} finding */
  const alone = ({ id, message, rule, location, team }) => ({
    id,
    summary: message,
    findings: [id],
    effect: "",
    edit: report.rules[rule]?.fix ?? "",
    location,
    team,
    exposures: /** @type {string[]} */ ([]),
  });
  return report.causes ?? report.findings.map(alone);
}

/** @param {Answer} answer */
export function pipelineOf(answer) {
  const { report } = answer;
  const tables = new Map(report.tables.map((table) => [table.name, table]));
  /** @param {(name: string) => Flow[]} find */
  const withShards = (find) => (/** @type {string} */ name) =>
    distinct([name, ...(tables.get(name)?.same_as ?? [])].flatMap(find));
  const ofJob = lookUp(report.findings, (finding) => finding.job);
  return {
    ...answer,
    tables,
    causes: causesOf(report),
    findings: byId(report.findings),
    dags: byId(report.dags),
    jobs: byId(report.jobs),
    fixes: byId(report.fixes),
    flows: byId(report.flows),
    jobsIn: lookUp(report.jobs, (job) => job.dag),
    edgesInto: lookUp(report.edges, (edge) => edge.after),
    edgesFrom: lookUp(report.edges, (edge) => edge.before),
    flowsOf: lookUp(report.flows, (flow) => flow.jobs),
    readers: withShards(lookUp(report.flows, (flow) => flow.reads)),
    makers: withShards(lookUp(report.flows, (flow) => flow.writes)),
    readsOf: lookUp(report.reads, (read) => read.job),
    findingFor: (/** @type {Read} */ read) =>
      ofJob(read.job).find((finding) => finding.relation === read.relation && !isAboutAWrite(finding)),
    writersOf: lookUp(report.jobs, (job) => job.writes),
  };
}

/**
 * @param {Pipeline} pipeline
 * @param {string} table
 */
export function buildersOf(pipeline, table) {
  return distinct(pipeline.makers(table).flatMap((flow) => flow.jobs));
}

/**
 * A read that someone has rejected a wait for is meant as it is.
 * @param {Pipeline} pipeline
 * @param {Read} read
 */
export function verdictOn(pipeline, read) {
  if (read.declared) return "declared";
  return pipeline.findingFor(read)?.state === "rejected" ? "rejected" : "undeclared";
}

/** @param {Finding} finding */
export function blamedWriters(finding) {
  return finding.unawaited.length ? finding.unawaited : finding.writers;
}

/** @param {Pipeline} pipeline */
export function teamsOf({ report }) {
  const ofReads = report.reads.flatMap((read) => [read.team, read.relation_team]);
  return distinct([...[...report.jobs, ...report.tables].map(({ team }) => team), ...ofReads]).sort();
}
