// The runs of a writer and of its reader around their closest approach.

import { card, h } from "../dom.js";
import { blamedWriters } from "../pipeline.js";
import { dagOf, duration, taskOf } from "../words.js";

/** @import { Pipeline } from "../pipeline.js" */
/** @import { Finding } from "../report_types.js" */

const HOUR = 3600;
const MOMENT = new Intl.DateTimeFormat("en-GB", {
  weekday: "short",
  hour: "2-digit",
  minute: "2-digit",
  timeZone: "UTC",
});

/**
 * The reader's start that follows a start of the writer most closely, and by how long.
 * @param {number[]} reads
 * @param {number[]} writes
 */
function closestRuns(reads, writes) {
  const pairs = reads.map((read) => ({ read, lead: read - writes.findLast((write) => write <= read) }));
  return pairs.filter(({ lead }) => lead >= 0).sort((a, b) => a.lead - b.lead)[0];
}

/**
 * Nothing unless both jobs are in DAGs of their own, which clocks start.
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
export function timeline(pipeline, finding) {
  const [writer, reader] = [blamedWriters(finding)[0], finding.job];
  if (!finding.relation || !writer || !reader || dagOf(writer) === dagOf(reader)) return null;
  /** @param {string} job */
  const startsOf = (job) => pipeline.dags.get(dagOf(job))?.starts ?? [];
  const closest = closestRuns(startsOf(reader), startsOf(writer));
  if (!closest) return null;
  const takes = pipeline.jobs.get(writer).seconds;
  const margin = HOUR * Math.ceil(Math.max(3 * HOUR, takes ?? 0, closest.lead / 2) / HOUR);
  const [from, to] = [closest.read - closest.lead - margin, closest.read + margin];
  /** @param {number} seconds */
  const share = (seconds) => `${(100 * seconds) / (to - from)}%`;
  /** @param {number} time */
  const moment = (time) => MOMENT.format(time * 1000).replace(",", "");
  /**
   * @param {string} job
   * @param {string} tone
   */
  const lane = (job, tone) => {
    /** @param {number} start */
    const run = (start) =>
      h(`span.run.${tone}`, {
        title: `${moment(start)} UTC`,
        style: { left: share(start - from), width: share(pipeline.jobs.get(job).seconds ?? 0) },
      });
    const starts = startsOf(job).filter((start) => from <= start && start < to);
    return [h("span.name", { title: job }, dagOf(job)), h("div.lane", starts.map(run))];
  };
  const order = closest.lead
    ? `${dagOf(reader)} starts ${duration(closest.lead)} after ${dagOf(writer)}`
    : "both DAGs start";
  const length = takes ? `${taskOf(writer)} takes about ${duration(takes)}.` : "No run time is on record.";
  return card(
    "When they run",
    h(
      "div.timeline",
      lane(writer, "warning"),
      lane(reader, "focus"),
      h("span"),
      h("div.axis", h("span", moment(from)), h("span", moment(to))),
    ),
    h("p.quiet", `${moment(closest.read)} UTC: ${order}. ${length}`),
  );
}
