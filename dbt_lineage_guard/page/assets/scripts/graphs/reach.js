// How far a table or a job reaches, in the data and in the schedule. Each result lists the nearest first.

import { distinct, lookUp } from "../collections.js";
import { buildersOf } from "../pipeline.js";
import { Sketch } from "./sketch.js";

/** @import { Tone } from "./sketch.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { Flow } from "../report_types.js" */

/**
 * @typedef {{ job?: string, table?: string }} ImpactTarget It has one of the two.
 * @typedef {{ tables: Map<string, Set<string>>, jobs: Set<string> }} DataReach Each table has those that lead to it.
 * @typedef {ReturnType<typeof reachOf>} Reach
 */

/**
 * What is made from the tables. As in `lineage-guard impact`, a job that builds a table for itself is untouched by
 * another job's build of it.
 * @param {Pipeline} pipeline
 * @param {string[]} tables
 * @param {string[]} builders
 */
function dataAfter(pipeline, tables, builders) {
  /** @type {DataReach} */
  const reach = { tables: new Map(tables.map((name) => [name, new Set()])), jobs: new Set() };
  /** @type {Map<string, [table: string, writer: string]>} */
  const queue = new Map();
  /**
   * @param {string} table
   * @param {string[]} jobs
   */
  const visit = (table, jobs) => {
    for (const job of jobs.length ? jobs : [""]) queue.set(`${job}\n${table}`, [table, job]);
  };
  const writersOf = lookUp(pipeline.report.jobs, (job) => job.writes);
  for (const table of tables) visit(table, builders);
  for (const [table, writer] of queue.values()) {
    const throughViews = new Set([table]);
    const rebuilders = writersOf(table).map((job) => job.id);
    for (const read of throughViews) {
      for (const flow of pipeline.readers(read)) {
        const running = flow.jobs.filter((job) => job === writer || !rebuilders.includes(job));
        if (flow.stores && flow.jobs.length && !running.length) continue;
        if (flow.stores) for (const job of running) reach.jobs.add(job);
        else throughViews.add(flow.writes[0]);
        for (const written of flow.writes) {
          reach.tables.set(written, (reach.tables.get(written) ?? new Set()).add(read));
          if (flow.stores) visit(written, running);
        }
      }
    }
  }
  return reach;
}

/**
 * @param {Pipeline} pipeline
 * @param {string[]} tables
 * @param {Flow[]} flows
 */
function dataBefore(pipeline, tables, flows) {
  /** @type {DataReach} */
  const reach = { tables: new Map(tables.map((name) => [name, new Set()])), jobs: new Set() };
  /** @type {[flow: Flow, built: string[]][]} */
  const queue = flows.map((flow) => [flow, flow.writes.filter((name) => reach.tables.has(name))]);
  for (const [flow, built] of queue) {
    if (flow.stores) for (const job of flow.jobs) reach.jobs.add(job);
    for (const read of flow.reads) {
      if (!reach.tables.has(read)) for (const maker of pipeline.makers(read)) queue.push([maker, [read]]);
      reach.tables.set(read, new Set([...(reach.tables.get(read) ?? []), ...built]));
    }
  }
  return reach;
}

/**
 * @param {Pipeline} pipeline
 * @param {string[]} origins
 * @param {boolean} isUpstream
 */
export function jobsOrderedWith(pipeline, origins, isUpstream) {
  const reached = new Set(origins);
  for (const job of reached) {
    for (const edge of isUpstream ? pipeline.edgesInto(job) : pipeline.edgesFrom(job)) {
      if (edge.kind !== "broken-sensor") reached.add(isUpstream ? edge.before : edge.after);
    }
  }
  return reached;
}

/**
 * @param {Pipeline} pipeline
 * @param {ImpactTarget} target
 * @param {boolean} isUpstream
 */
export function reachOf(pipeline, target, isUpstream) {
  const tables = target.job ? pipeline.jobs.get(target.job).writes : [target.table];
  const origins = target.job ? [target.job] : buildersOf(pipeline, target.table);
  const flows = target.job ? pipeline.flowsOf(target.job) : pipeline.makers(target.table);
  const data = isUpstream ? dataBefore(pipeline, tables, flows) : dataAfter(pipeline, tables, origins);
  const ordered = jobsOrderedWith(pipeline, origins, isUpstream);
  const jobs = [...data.jobs].filter((job) => !origins.includes(job));
  const involved = new Set([...origins, ...jobs]);
  // A path may be drawn and still guarantee nothing, so the report's own verdict on each read counts too.
  const undeclaredReads = [...involved]
    .flatMap(pipeline.readsOf)
    .filter((read) => !read.declared && data.tables.has(read.relation));
  const blamed = new Set(undeclaredReads.flatMap((read) => (isUpstream ? read.writers : [read.job])));
  const missed = jobs.filter((job) => !ordered.has(job) || blamed.has(job));
  return { own: tables, origins, tables: data.tables, jobs, ordered, undeclaredReads, missed, isUpstream };
}

/**
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 * @param {number} most
 */
export function scheduleOfReach(pipeline, reach, most) {
  const sketch = new Sketch(pipeline);
  const [missed, affected] = [new Set(reach.missed), new Set(reach.jobs)];
  /**
   * @param {string} job
   * @returns {Tone}
   */
  const toneOf = (job) =>
    reach.origins.includes(job) ? "focus" : missed.has(job) ? "error" : affected.has(job) ? "good" : null;
  /** @param {string} job */
  const wayTo = (job) => {
    const ways = reach.origins
      .slice(0, 3)
      .map((origin) => (reach.isUpstream ? shortestPath(pipeline, job, origin) : shortestPath(pipeline, origin, job)));
    return [...(ways.find((way) => way.length) ?? []), job];
  };
  // First the jobs that share its data, id with the way to it; then those that are only ordered with it.
  const waiting = reach.jobs
    .filter((job) => !missed.has(job))
    .slice(0, most)
    .flatMap(wayTo);
  const sharing = distinct([...reach.origins, ...reach.missed.slice(0, most / 2), ...waiting, ...reach.jobs]);
  const jobs = distinct([...sharing, ...reach.ordered]);
  sketch.addFirst(jobs, most, (job) => sketch.job(job, { tone: toneOf(job) }));
  sketch.essential = Math.min(sharing.length, reach.origins.length + 3);
  for (const { job, writers } of reach.undeclaredReads) {
    for (const writer of writers.filter((id) => sketch.nodes.has(`job ${id}`) && sketch.nodes.has(`job ${job}`))) {
      sketch.edge(`job ${writer}`, `job ${job}`, { tone: "error", isMissing: true, label: "no wait" });
    }
  }
  sketch.joinJobs();
  if (!jobs.length) sketch.note = "No known job writes or reads it.";
  return sketch;
}

/**
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 * @param {ImpactTarget} target
 * @param {number} most
 */
export function lineageOfReach(pipeline, reach, target, most) {
  const sketch = new Sketch(pipeline);
  const missed = new Set(reach.missed);
  const own = new Set(reach.own);
  /**
   * @param {string} name
   * @returns {Tone}
   */
  const toneOf = (name) => {
    const jobs = pipeline.makers(name).flatMap((flow) => (flow.stores ? flow.jobs : []));
    return own.has(name) ? "focus" : jobs.some((job) => missed.has(job)) ? "error" : jobs.length ? "good" : null;
  };
  // A job may build hundreds of tables. Only a few are drawn, so that there is room for what they lead to.
  const others = [...reach.tables.keys()].filter((name) => !own.has(name));
  const leading = distinct(others.flatMap((name) => [...reach.tables.get(name)].filter((near) => own.has(near))));
  const drawn = new Set(distinct([...leading, ...own]).slice(0, Math.max(most / 3, most - others.length)));
  for (const name of others) {
    const nearer = [...reach.tables.get(name)];
    if (drawn.size < most && (!nearer.length || nearer.some((near) => drawn.has(near)))) drawn.add(name);
  }
  sketch.addFirst(distinct([...drawn, ...reach.tables.keys()]), drawn.size, (name) =>
    sketch.table(name, { tone: toneOf(name) }),
  );
  /**
   * @param {string} near
   * @param {string} far
   */
  const join = (near, far) => (reach.isUpstream ? sketch.edge(far, near) : sketch.edge(near, far));
  for (const name of drawn) {
    const nearer = [...reach.tables.get(name)];
    for (const near of nearer.filter((table) => drawn.has(table))) join(`table ${near}`, `table ${name}`);
    // A job that writes nothing, such as an export, has only what it reads.
    if (!nearer.length && !own.has(name))
      join(sketch.job(target.job, { tone: "focus", isBoxed: false }), `table ${name}`);
  }
  sketch.essential = Math.min(own.size, most / 3) + 3;
  if (!drawn.size) sketch.note = `It is not known to ${reach.isUpstream ? "read" : "write"} any table.`;
  return sketch;
}

/**
 * The jobs between two, if the schedule leads from the first to the second.
 * @param {Pipeline} pipeline
 * @param {string} from
 * @param {string} to
 */
export function shortestPath(pipeline, from, to) {
  const cameFrom = new Map([[from, null]]);
  for (const job of cameFrom.keys()) {
    for (const { after } of pipeline.edgesFrom(job)) if (!cameFrom.has(after)) cameFrom.set(after, job);
    if (cameFrom.has(to)) break;
  }
  const way = [];
  for (let job = cameFrom.get(to); job && job !== from; job = cameFrom.get(job)) way.unshift(job);
  return way;
}
