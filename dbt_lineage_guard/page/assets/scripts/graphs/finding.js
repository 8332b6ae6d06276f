// One finding's neighbourhood, in each of the two graphs.

import { distinct } from "../collections.js";
import { blamedWriters, isAboutAWrite } from "../pipeline.js";
import { nodeName, shortName, taskOf } from "../words.js";
import { jobsOrderedWith, shortestPath } from "./reach.js";
import { Sketch } from "./sketch.js";

/** @import { EdgeStyle, Tone } from "./sketch.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { Finding, Flow } from "../report_types.js" */

const WHAT_IS_MISSING = new Map([
  ["weak-dependency", "may not wait"],
  ["previous-run-read", "previous run's data"],
  ["hidden-ref", "no ref()"],
  ["unguarded-external", "no freshness check"],
  ["unscheduled-model", "never built"],
  ["ungated-test", "tests not passed yet"],
  ["partial-wait", "not waited for"],
  ["reads-after-failure", "even if it fails"],
  ["write-race", "at the same time"],
  ["broken-asset", "asset never comes"],
]);

/**
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 * @returns {EdgeStyle}
 */
function missingEdgeStyle(pipeline, finding) {
  // A private model that is read by name is a finding even where the reader waits.
  const isAwaited = pipeline.readsOf(finding.job).some((read) => read.relation === finding.relation && read.declared);
  const label = WHAT_IS_MISSING.get(finding.rule) ?? (isAwaited ? "private model" : "nothing waits");
  return { tone: finding.severity, isMissing: true, label, isUndirected: finding.rule === "write-race" };
}

/**
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
export function scheduleAround(pipeline, finding) {
  const sketch = new Sketch(pipeline);
  const { job, relation, severity } = finding;
  if (finding.rule === "hidden-ref" && (!job || finding.writers.includes(job)))
    return dbtOrderAround(pipeline, finding);
  if (!job) return Object.assign(sketch, { note: "This finding is about no job." });

  const reader = sketch.job(job, { tone: relation ? "focus" : severity });
  const writers = blamedWriters(finding).filter((writer) => writer !== job);
  sketch.addFirst(writers, 3, (writer) => {
    sketch.edge(sketch.job(writer, { tone: severity }), reader, missingEdgeStyle(pipeline, finding));
    const way = [...shortestPath(pipeline, writer, job), ...shortestPath(pipeline, job, writer)];
    sketch.addFirst(way, 6, (between) => sketch.job(between));
  });
  if (relation && !finding.writers.length && !isAboutAWrite(finding)) {
    const subtitle = finding.loaded_by[0]?.name ?? (finding.relation_team && `team ${finding.relation_team}`);
    const outside = sketch.node("outside", { title: "No known job", subtitle, shape: "outside ghost", tone: severity });
    sketch.edge(outside, reader, missingEdgeStyle(pipeline, finding));
  }
  const broken = pipeline.edgesInto(job).filter((edge) => edge.kind === "broken-sensor");
  sketch.addFirst(broken, 3, ({ before }) => {
    sketch.edge(sketch.job(before), reader, { label: "broken sensor", tone: severity, isMissing: true });
  });
  sketch.restIsContext();
  /** @param {string[]} jobs */
  const unseen = (jobs) => jobs.filter((id) => !sketch.nodes.has(`job ${id}`));
  sketch.addFirst(unseen(pipeline.edgesInto(job).map((edge) => edge.before)), 3, (parent) => sketch.job(parent));
  sketch.addFirst(unseen(pipeline.edgesFrom(job).map((edge) => edge.after)), 2, (child) => sketch.job(child));
  // A sensor says little without what it waits for.
  for (const { before } of pipeline.edgesInto(job).filter((edge) => sketch.nodes.has(`job ${edge.before}`))) {
    const awaited = pipeline.edgesInto(before).filter((edge) => edge.kind.endsWith("sensor"));
    sketch.addFirst(unseen(awaited.map((edge) => edge.before)), 1, (target) => sketch.job(target));
  }
  sketch.joinJobs();
  return sketch;
}

/**
 * Inside one dbt command, dbt is the scheduler.
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
function dbtOrderAround(pipeline, finding) {
  const sketch = new Sketch(pipeline);
  sketch.groups.set("dbt", finding.job ? `dbt, in ${taskOf(finding.job)}` : "dbt");
  /**
   * @param {string} name
   * @param {Tone} [tone]
   */
  const model = (name, tone) =>
    sketch.node(name, { title: name, subtitle: "dbt node", shape: "job", group: "dbt", tone });
  const reader = model(finding.chain[0] ?? "its reader", "focus");
  const target = model(pipeline.tables.get(finding.relation)?.model ?? shortName(finding.relation), finding.severity);
  sketch.edge(target, reader, missingEdgeStyle(pipeline, finding));
  sketch.restIsContext();
  const planned = pipeline.report.plans.find((plan) => plan.graph === "dbt")?.nodes;
  const parents = planned?.find(({ node }) => node === flowsThatRead(pipeline, finding)[0]?.id)?.after ?? [];
  sketch.addFirst(parents, 3, (parent) => sketch.edge(model(nodeName(parent)), reader));
  return sketch;
}

/**
 * The steps of the job that read the table, or the view before it. The one that the chain names comes first.
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
function flowsThatRead(pipeline, finding) {
  /** @param {Flow} flow */
  const isNamed = (flow) => flow.kind === "node" && pipeline.tables.get(flow.writes[0])?.model === finding.chain[0];
  const readers = pipeline.readers(finding.via[0] ?? finding.relation);
  if (finding.rule === "hidden-ref" && readers.some(isNamed)) return readers.filter(isNamed);
  const own = readers.filter((flow) => flow.stores && flow.jobs.includes(finding.job));
  return [...own.filter(isNamed), ...own.filter((flow) => !isNamed(flow))];
}

/**
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
export function lineageAround(pipeline, finding) {
  if (finding.rule === "broken-sensor") return lineageAcrossSensor(pipeline, finding);
  if (isAboutAWrite(finding)) return lineageOfWrites(pipeline, finding);
  if (!finding.relation) return lineageOfJob(pipeline, finding.job);
  const sketch = new Sketch(pipeline);
  const tone = finding.severity;
  const flows = flowsThatRead(pipeline, finding);
  const chain = [finding.relation, ...[...finding.via].reverse()];
  const keys = chain.map((name) => sketch.table(name, { tone }));
  /** @type {string[]} */
  const ends = [];
  sketch.addFirst(
    flows.filter((flow) => flow.kind === "node"),
    2,
    (flow) => {
      ends.push(
        sketch.table(flow.writes[0], {
          tone: "focus",
          ...(finding.job && { subtitle: `built by ${taskOf(finding.job)}` }),
        }),
      );
    },
  );
  if (finding.job && (!ends.length || flows.some((flow) => flow.kind === "job"))) {
    const reader = sketch.job(finding.job, { tone: "focus", isBoxed: false });
    ends.push(reader);
    const written = flows.filter((flow) => flow.kind === "job").flatMap((flow) => flow.writes);
    sketch.addFirst(written, 2, (name) => sketch.edge(reader, sketch.table(name)));
  }
  keys.forEach((key, index) => {
    const next = index + 1 < keys.length ? [keys[index + 1]] : ends;
    for (const nextKey of next) sketch.edge(key, nextKey, index ? { tone } : missingEdgeStyle(pipeline, finding));
  });
  sketch.addFirst(
    blamedWriters(finding).filter((writer) => writer !== finding.job),
    2,
    (writer) => {
      sketch.edge(sketch.job(writer, { tone, isBoxed: false }), keys[0], { tone });
    },
  );

  sketch.restIsContext();
  // What else flows in at the same place is usually what the schedule does wait for.
  const joining = finding.via.length ? pipeline.makers(chain[1])[0] : flows[0];
  const joint = finding.via.length ? keys[1] : ends[0];
  const others = (joining?.reads ?? []).filter((name) => !sketch.nodes.has(`table ${name}`));
  sketch.addFirst(joint ? others : [], 2, (name) => {
    sketch.edge(sketch.table(name), joint);
    const awaited = pipeline.readsOf(finding.job).find((read) => read.relation === name && read.declared);
    if (awaited) sketch.edge(sketch.job(awaited.writers[0], { isBoxed: false }), `table ${name}`);
  });
  return sketch;
}

/**
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
function lineageOfWrites(pipeline, { job, writers, relation, rule, severity: tone }) {
  const sketch = new Sketch(pipeline);
  const table = sketch.table(relation, { tone });
  const label = rule === "unsafe-retry" ? "again on a retry" : "writes";
  for (const writer of [job, ...writers]) {
    sketch.edge(sketch.job(writer, { tone: writer === job ? "focus" : tone, isBoxed: false }), table, { tone, label });
  }
  return sketch;
}

/**
 * @param {Pipeline} pipeline
 * @param {string} id
 */
function lineageOfJob(pipeline, id) {
  const sketch = new Sketch(pipeline);
  const job = pipeline.jobs.get(id);
  const read = job ? distinct([...job.reads, ...job.checks]).filter((name) => !job.writes.includes(name)) : [];
  if (!read.length && !job?.writes.length) return Object.assign(sketch, { note: "It is not known to use any table." });
  const key = sketch.job(id, { tone: "focus", isBoxed: false });
  sketch.addFirst(read, 4, (name) => sketch.edge(sketch.table(name), key));
  sketch.addFirst(job.writes, 4, (name) => sketch.edge(key, sketch.table(name)));
  return sketch;
}

/**
 * The reads that the sensor was meant to make safe.
 * @param {Pipeline} pipeline
 * @param {Finding} finding
 */
function lineageAcrossSensor(pipeline, finding) {
  const sketch = new Sketch(pipeline);
  const awaited = pipeline.edgesInto(finding.job).filter((edge) => edge.kind !== "edge");
  const earlier = jobsOrderedWith(
    pipeline,
    awaited.map((edge) => edge.before),
    true,
  );
  const later = [...jobsOrderedWith(pipeline, [finding.job], false)];
  const reads = later
    .flatMap(pipeline.readsOf)
    .filter((read) => !read.declared && read.writers.some((job) => earlier.has(job)));
  const tone = finding.severity;
  sketch.addFirst(reads, 3, (read) => {
    const table = sketch.table(read.relation, { tone });
    sketch.edge(
      sketch.job(
        read.writers.find((job) => earlier.has(job)),
        { isBoxed: false },
      ),
      table,
    );
    sketch.edge(table, sketch.job(read.job, { tone: "focus", isBoxed: false }), {
      tone,
      isMissing: true,
      label: "not protected",
    });
  });
  if (!reads.length) sketch.note = "No known read counts on this sensor.";
  return sketch;
}
