// One finding: both graphs, the facts, the runs on record, and the fix.

import { jobLink, tableAddress, teamLink } from "../address.js";
import { distinct } from "../collections.js";
import { card, codeBlock, facts, fileAndLine, firstFew, h, pill, separated, tableOf, withCode } from "../dom.js";
import { graphPane } from "../graphs/drawing.js";
import { lineageAround, scheduleAround } from "../graphs/finding.js";
import { blamedWriters, isAboutAWrite } from "../pipeline.js";
import { counted, dagOf, duration, ended, formatNumber, formatTime, scheduleOf, sentence } from "../words.js";
import { jobWithAirflow } from "./parts.js";
import { timeline } from "./timeline.js";

/** @import { Pipeline } from "../pipeline.js" */
/** @import { Cause, Finding, RunRecord, StaleRead } from "../report_types.js" */

const TIMINGS = new Map([
  ["same-dag", "They are in one DAG with no edge between them, so they can run in either order."],
  ["same-tick", "Both start on the same tick, so they race."],
  ["clock-only", "Only the clock is between them. When the writer is late, the reader does not wait."],
  ["other-cadence", "The reader runs more often than the writer, which may be intended."],
  ["on-demand", "One of the two starts only on demand."],
]);
const STALE_CAUSES = new Map([
  ["late", "The writer had not finished"],
  ["failed", "The writer had failed"],
  ["old", "The table was too old"],
]);

/**
 * A rejected finding is meant as it is, so it has no alarming colour.
 * @param {Finding} finding
 */
export function toneOf(finding) {
  return finding.state === "rejected" ? "info" : finding.severity;
}

/**
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 * @param {Cause} cause
 */
export function findingDetail(pipeline, finding, cause) {
  const drawn = { ...finding, severity: toneOf(finding) };
  const runs = [timeline(pipeline, finding), finding.record && staleReads(finding.record)].filter(Boolean);
  return [
    finding.message !== cause.summary &&
      h("p.message", pill(finding.rule, toneOf(finding)), " ", withCode(ended(finding.message))),
    h(
      "div.panes",
      graphPane("Schedule", "what waits for what", scheduleAround(pipeline, drawn)),
      graphPane("Data lineage", "what reads what", lineageAround(pipeline, drawn)),
    ),
    runs.length ? h("div.columns", findingFacts(pipeline, finding), h("div", runs)) : findingFacts(pipeline, finding),
    // Its code is not wrapped, so it gets the whole width.
    findingFix(pipeline, finding),
  ];
}

/**
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
function findingFacts(pipeline, finding) {
  const writers = blamedWriters(finding);
  /** @param {string} team */
  const teamAfter = (team) => team && [" · team ", teamLink(team)];
  const dags = distinct([finding.job, ...writers].filter(Boolean).map(dagOf)).filter((dag) => pipeline.dags.has(dag));
  const clocks = dags
    .slice(0, 4)
    .map((dag) => h("div.quiet", `${dag}: `, h("code", scheduleOf(pipeline.dags.get(dag)))));
  const loaders = finding.loaded_by.map(({ name, last_seen }) =>
    h("div", h("span.name", name), `, last seen ${last_seen}`),
  );
  return card(
    "What happens",
    facts(
      [
        "Chain",
        separated(
          finding.chain.map((link) => h("span.name", link)),
          " ← ",
        ),
      ],
      [
        finding.relation && !isAboutAWrite(finding) ? "Reader" : "Job",
        finding.job && [jobWithAirflow(pipeline, finding.job), teamAfter(finding.team)],
      ],
      ["Defined in", fileAndLine(finding.location)],
      ["Read in", fileAndLine(finding.read_location)],
      [
        "Table",
        finding.relation && [
          h("a.name", { href: tableAddress(finding.relation) }, finding.relation),
          teamAfter(finding.relation_team),
        ],
      ],
      [
        isAboutAWrite(finding) ? "Also written by" : finding.relation ? "Written by" : "Likely producer",
        writers.length
          ? firstFew(writers, (job) => jobWithAirflow(pipeline, job), 3)
          : finding.relation && !isAboutAWrite(finding) && "No known job",
      ],
      [
        "Relying on it",
        finding.rule === "broken-sensor" && firstFew(finding.includes ?? [], (read) => h("span.name", read), 3),
      ],
      ["Loaded by", loaders],
      ["Timing", finding.timing && [TIMINGS.get(finding.timing), clocks]],
      ["Rejected", finding.reason],
    ),
    h("p.quiet", withCode(pipeline.report.rules[finding.rule]?.meaning ?? "")),
  );
}

/** @param {RunRecord} record */
function staleReads(record) {
  /** @param {number} seconds */
  const margin = (seconds) => seconds != null && `${duration(seconds)} ${seconds < 0 ? "late" : "to spare"}`;
  /** @param {StaleRead} read */
  const row = (read) => [
    [formatTime(read.started), read.run_id && h("div.quiet.name", read.run_id)],
    [STALE_CAUSES.get(read.cause), read.writer && h("div", jobLink(read.writer))],
    formatTime(read.landed),
  ];
  return card(
    "Runs on record",
    facts(
      [
        "Stale reads",
        pill(
          `${formatNumber(record.stale_count)} of ${counted(record.runs, "run")}`,
          record.stale_count ? "error" : "good",
        ),
      ],
      ["Between", record.first_day && `${record.first_day} and ${record.last_day}`],
      ["Usually", margin(record.usual_margin_seconds)],
      ["At worst", margin(record.smallest_margin_seconds)],
      ["Not judged", record.unjudged && `${counted(record.unjudged, "run")}, with no record of the writer`],
    ),
    record.stale.length &&
      tableOf(["Read at", "Why it was stale", "Data landed"], [...record.stale].reverse(), row, { size: 5 }),
  );
}

/**
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
function findingFix(pipeline, finding) {
  const fix = pipeline.fixes.get(finding.fix);
  const general = h("p", withCode(pipeline.report.rules[finding.rule]?.fix ?? ""));
  if (!fix) {
    const why = "The exact fix names a DAG that you may not read. Someone who may read both ends can see it.";
    return card("The fix", general, finding.is_fix_hidden && h("p.quiet", why));
  }
  /** @param {string[]} ids */
  const others = (ids) => firstFew(ids, (id) => h("span", `“${pipeline.fixes.get(id)?.summary ?? id}”`), 2);
  const price = fix.kind !== "dbt-ref" && fix.price;
  const cost = price && [
    price.steps_later
      ? `The reader starts up to ${counted(price.steps_later, "step")} later`
      : "The reader starts after as many steps as now",
    price.seconds_later && ` (${duration(price.seconds_later)} by recorded durations)`,
    price.head_start_seconds ? `, and only if the writer takes over ${duration(price.head_start_seconds)}.` : ".",
  ];
  return card(
    ["The fix", fix.accepted && pill("accepted, not yet applied", "good")],
    h("p", withCode(sentence(fix.summary))),
    fix.cautions.map((caution) => h("p.caution", withCode(caution))),
    fix.code && codeBlock(fix.code),
    facts(["Price", cost], ["Rules out", others(fix.conflicts)], ["Counts on", others(fix.requires)]),
    fix.kind !== "advice" && [
      h("p.quiet", "Or review it, and have it written into the project:"),
      codeBlock(`lineage-guard review ${finding.id}`),
    ],
  );
}
