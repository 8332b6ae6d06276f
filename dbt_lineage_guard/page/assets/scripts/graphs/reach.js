// How far a table or a job reaches. Each result lists the nearest first.
//
// Downstream this follows features/impact/spread.py and freshness.py step for step, and a test holds them together.
// What the scheduler does is not worked out here: it is in the report.

import { lookUp } from "../collections.js";
import { buildersOf } from "../pipeline.js";

/** @import { Pipeline } from "../pipeline.js" */
/** @import { Flow } from "../report_types.js" */

/**
 * @typedef {{ job?: string, table?: string }} ImpactTarget It has one of the two.
 * @typedef {"stale" | "delayed" | "not-built"} TableState
 * @typedef {ReturnType<typeof reachOf>} Reach
 *
 * @typedef {object} DataReach
 * @property {Map<string, Set<string>>} tables Each with those that lead to it.
 * @property {Set<string>} jobs
 * @property {Map<Flow, Set<string>>} flows Downstream, each with the jobs in which it is reached.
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
  const reach = { tables: new Map(tables.map((name) => [name, new Set()])), jobs: new Set(), flows: new Map() };
  /** @type {Map<string, [table: string, writer: string]>} */
  const queue = new Map();
  /**
   * @param {string} table
   * @param {string[]} jobs
   */
  const visit = (table, jobs) => {
    for (const job of jobs.length ? jobs : [""]) queue.set(`${job}\n${table}`, [table, job]);
  };
  for (const table of tables) visit(table, builders);
  for (const [table, writer] of queue.values()) {
    const throughViews = new Set([table]);
    const rebuilders = pipeline.writersOf(table).map((job) => job.id);
    for (const read of throughViews) {
      for (const flow of pipeline.readers(read)) {
        const running = flow.jobs.filter((job) => job === writer || !rebuilders.includes(job));
        if (flow.stores && flow.jobs.length && !running.length) continue;
        reach.flows.set(flow, new Set([...(reach.flows.get(flow) ?? []), ...(flow.stores ? running : [])]));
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
  const reach = { tables: new Map(tables.map((name) => [name, new Set()])), jobs: new Set(), flows: new Map() };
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
 * The flows that dbt builds after the table's own node, and that node. Null if the table is no node.
 * @param {Pipeline} pipeline
 * @param {string} table
 */
function inStepWith(pipeline, table) {
  const node = pipeline.makers(table).find((flow) => flow.kind === "node" && flow.writes[0] === table);
  if (!node) return null;
  const { flows } = pipeline.report;
  const children = lookUp(flows, (flow) => (flow.refs ?? []).map((position) => flows[position].id));
  const reached = new Set([node]);
  for (const flow of reached) for (const child of children(flow.id)) reached.add(child);
  return reached;
}

/**
 * Each stored table's state, once the scheduler has held or stopped the jobs that it does.
 * @param {Pipeline} pipeline
 * @param {DataReach} data
 * @param {string[]} own
 * @param {(flow: Flow, job: string) => boolean} isCaught
 * @param {Set<string>} stopped
 */
function tableStates(pipeline, data, own, isCaught, stopped) {
  const flows = [...data.flows];
  const missed = flows.filter(([flow, jobs]) => flow.stores && ![...jobs].some((job) => isCaught(flow, job)));
  const stale = new Set(missed.flatMap(([flow]) => flow.writes));
  for (const table of stale) {
    for (const flow of pipeline.readers(table).filter((reader) => data.flows.has(reader))) {
      for (const written of flow.writes) stale.add(written);
    }
  }
  for (const table of own) stale.delete(table);
  const ended = flows.filter(([, jobs]) => jobs.size && [...jobs].every((job) => stopped.has(job)));
  const unbuilt = new Set(ended.flatMap(([flow]) => flow.writes));
  /** @type {(table: string) => TableState} */
  const stateOf = (table) => (unbuilt.has(table) ? "not-built" : stale.has(table) ? "stale" : "delayed");
  return new Map([...data.tables.keys()].map((table) => [table, stateOf(table)]));
}

/**
 * @param {Pipeline} pipeline
 * @param {ImpactTarget} target
 * @param {boolean} isUpstream
 */
export function reachOf(pipeline, target, isUpstream) {
  const subject = target.job ? pipeline.jobs.get(target.job) : pipeline.tables.get(target.table);
  const own = "writes" in subject ? subject.writes : [target.table];
  const origins = target.job ? [target.job] : buildersOf(pipeline, target.table);
  const flows = target.job ? pipeline.flowsOf(target.job) : pipeline.makers(target.table);
  const data = isUpstream ? dataBefore(pipeline, own, flows) : dataAfter(pipeline, own, origins);
  const jobs = [...data.jobs].filter((job) => !origins.includes(job));
  const undeclaredReads = [...origins, ...jobs]
    .flatMap(pipeline.readsOf)
    .filter((read) => !read.declared && data.tables.has(read.relation));
  const blamed = new Set(undeclaredReads.flatMap((read) => (isUpstream ? read.writers : [read.job])));
  // Upstream, and in a report of an earlier release, the verdict on each read is all there is.
  const delay = isUpstream ? null : pipeline.report.delays?.[subject.delay];
  /** @param {number[]} positions */
  const named = (positions = []) => new Set(positions.map((position) => pipeline.report.jobs[position].id));
  const [late, held, stopped] = [
    delay ? named(delay.late) : new Set(origins),
    named(delay?.held),
    named(delay?.stopped),
  ];
  const missed = new Set(
    jobs.filter((job) => (delay ? !late.has(job) && !held.has(job) && !stopped.has(job) : blamed.has(job))),
  );
  const inStep = delay && target.table ? inStepWith(pipeline, target.table) : null;
  /** @type {(flow: Flow, job: string) => boolean} */
  const isCaught = (flow, job) => (late.has(job) ? !inStep || inStep.has(flow) : !missed.has(job));
  const states = isUpstream ? null : tableStates(pipeline, data, own, isCaught, stopped);
  return { own, origins, tables: data.tables, jobs, undeclaredReads, missed, stopped, states, isUpstream };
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
