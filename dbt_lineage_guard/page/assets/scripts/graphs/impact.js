// A table's or a job's reach, in each of the two graphs. What goes wrong is drawn first.

import { distinct } from "../collections.js";
import { buildersOf, verdictOn } from "../pipeline.js";
import { shortestPath } from "./reach.js";
import { Sketch } from "./sketch.js";

/** @import { Pipeline } from "../pipeline.js" */
/** @import { ImpactTarget, Reach, TableState } from "./reach.js" */
/** @import { Tone } from "./sketch.js" */

/**
 * The worst first.
 * @type {Map<TableState, [words: string, tone: Tone]>}
 */
export const TABLE_STATES = new Map([
  ["stale", ["stale", "error"]],
  ["not-built", ["not built", "warning"]],
  ["delayed", ["delayed", "good"]],
]);

/**
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 * @param {number} most
 */
export function scheduleOfReach(pipeline, reach, most) {
  const sketch = new Sketch(pipeline);
  const affected = new Set(reach.jobs);
  /** @type {(job: string) => Tone} */
  const toneOf = (job) => {
    if (reach.origins.includes(job)) return "focus";
    if (reach.missed.has(job)) return "error";
    return reach.stopped.has(job) ? "warning" : affected.has(job) ? "good" : null;
  };
  /** @param {string} job */
  const wayTo = (job) => {
    const ways = reach.origins
      .slice(0, 3)
      .map((origin) => (reach.isUpstream ? shortestPath(pipeline, job, origin) : shortestPath(pipeline, origin, job)));
    return [...(ways.find((way) => way.length) ?? []), job];
  };
  const waiting = reach.jobs
    .filter((job) => !reach.missed.has(job))
    .slice(0, most)
    .flatMap(wayTo);
  const jobs = distinct([...reach.origins, ...[...reach.missed].slice(0, most / 2), ...waiting, ...reach.jobs]);
  sketch.addFirst(jobs, most, (job) => sketch.job(job, { tone: toneOf(job) }));
  sketch.essential = reach.origins.length + 3;
  for (const read of reach.undeclaredReads.filter(({ job }) => sketch.nodes.has(`job ${job}`))) {
    const isRejected = verdictOn(pipeline, read) === "rejected";
    for (const writer of read.writers.filter((id) => sketch.nodes.has(`job ${id}`))) {
      const label = isRejected ? "wait rejected" : "no wait";
      sketch.edge(`job ${writer}`, `job ${read.job}`, { tone: isRejected ? "info" : "error", isMissing: true, label });
    }
  }
  sketch.joinJobs();
  if (!jobs.length) sketch.note = "No known job writes or reads it.";
  return sketch;
}

/**
 * The tables on a shortest way from the target to this one.
 * @param {Reach} reach
 * @param {string} table
 */
function tablesOnTheWay(reach, table) {
  const way = new Set([table]);
  for (const name of way) {
    const [nearer] = reach.tables.get(name) ?? [];
    if (reach.tables.has(nearer) && !reach.own.includes(name)) way.add(nearer);
  }
  return [...way].reverse();
}

/**
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 * @param {ImpactTarget} target
 * @param {number} most
 */
export function lineageOfReach(pipeline, reach, target, most) {
  const sketch = new Sketch(pipeline);
  const own = new Set(reach.own);
  /** @type {(name: string) => Tone} */
  const toneOf = (name) => {
    if (own.has(name)) return "focus";
    if (reach.states) return TABLE_STATES.get(reach.states.get(name))[1];
    const builders = buildersOf(pipeline, name);
    return builders.some((job) => reach.missed.has(job)) ? "error" : builders.length ? "good" : null;
  };
  const others = [...reach.tables.keys()].filter((name) => !own.has(name));
  const wrong = others.filter((name) => toneOf(name) === "error").slice(0, most);
  // A job may build hundreds of tables. Only those that lead to one that is drawn come early.
  const ways = [...wrong, ...others.slice(0, most)].map((name) => tablesOnTheWay(reach, name));
  const ordered = distinct([...ways.flat(), ...reach.tables.keys()]);
  // The way to the first table that goes wrong is drawn whole, however long.
  sketch.essential = Math.max(4, wrong.length && ways[0].length);
  const drawn = new Set(ordered.slice(0, Math.max(most, sketch.essential)));
  sketch.addFirst(ordered, drawn.size, (name) => sketch.table(name, { tone: toneOf(name) }));
  /** @type {(near: string, far: string) => void} */
  const join = (near, far) => (reach.isUpstream ? sketch.edge(far, near) : sketch.edge(near, far));
  for (const name of drawn) {
    const nearer = [...reach.tables.get(name)];
    for (const near of nearer.filter((table) => drawn.has(table))) join(`table ${near}`, `table ${name}`);
    // A job that writes nothing, such as an export, has only what it reads.
    if (!nearer.length && !own.has(name) && target.job)
      join(sketch.job(target.job, { tone: "focus", isBoxed: false }), `table ${name}`);
  }
  if (!drawn.size) sketch.note = `It is not known to ${reach.isUpstream ? "read" : "write"} any table.`;
  return sketch;
}
