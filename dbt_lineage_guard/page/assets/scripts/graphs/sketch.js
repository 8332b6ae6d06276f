// What a small graph holds, before it is laid out.

import { jobAddress, tableAddress } from "../address.js";
import { dagOf, isHidden, isLocation, operatorOf, scheduleOf, shortName, taskOf } from "../words.js";

/** @import { Pipeline } from "../pipeline.js" */
/** @import { Severity } from "../report_types.js" */

/**
 * @typedef {Severity | "focus" | "good" | null} Tone
 *
 * @typedef {object} SketchNode
 * @property {string} title
 * @property {string} shape The name of its icon, and further classes.
 * @property {string} [subtitle]
 * @property {string} [fullName]
 * @property {string} [group] The key of the box around it.
 * @property {string} [href]
 * @property {Tone} [tone]
 *
 * @typedef {{ label?: string, tone?: Tone, isMissing?: boolean, isUndirected?: boolean }} EdgeStyle
 * @typedef {EdgeStyle & { from: string, to: string }} SketchEdge
 */

const LONGEST_TITLE = 24;
export const MOST_NEIGHBOURS = 9;

export class Sketch {
  /** @type {Map<string, SketchNode>} */
  nodes = new Map();
  /** @type {Map<string, SketchEdge>} */
  edges = new Map();
  /** @type {Map<string, string>} The boxes' captions. */
  groups = new Map();
  /** @type {string | null} Said under the drawing, or in its place if it is empty. */
  note = null;
  leftOut = 0;
  prefersAcross = false;
  // The nodes after this many only give context, and go if there is no room for them.
  essential = Infinity;

  /** @param {Pipeline} pipeline */
  constructor(pipeline) {
    this.pipeline = pipeline;
  }

  /**
   * Adds a node. The first description of a node or an edge stands, so the important ones are added first.
   * @param {string} key
   * @param {SketchNode} details
   */
  node(key, details) {
    if (!this.nodes.has(key)) this.nodes.set(key, details);
    return key;
  }

  /**
   * @param {string} from
   * @param {string} to
   * @param {EdgeStyle} [details]
   */
  edge(from, to, details = {}) {
    const key = JSON.stringify([from, to]);
    if (from !== to && !this.edges.has(key)) this.edges.set(key, { from, to, ...details });
  }

  /**
   * Adds a job; with `isBoxed`, inside a box for its DAG.
   * @param {string} id
   * @param {Partial<SketchNode> & { isBoxed?: boolean }} [details]
   */
  job(id, { isBoxed = true, ...details } = {}) {
    const job = this.pipeline.jobs.get(id);
    const dag = this.pipeline.dags.get(dagOf(id));
    if (isBoxed) this.groups.set(dagOf(id), dag ? `${dag.id}  ·  ${scheduleOf(dag)}` : "Hidden DAG");
    const isUnknown = job?.unknown.length > 0;
    return this.node(`job ${id}`, {
      title: taskOf(id),
      subtitle: isHidden(id)
        ? "no access"
        : isBoxed
          ? `${operatorOf(job)}${isUnknown ? " · unknown tables" : ""}`
          : job.dag,
      fullName: isHidden(id) ? "A job in a DAG that you may not read" : id,
      shape: isHidden(id) ? "job ghost" : "job",
      group: isBoxed ? dagOf(id) : null,
      href: jobAddress(id),
      ...details,
    });
  }

  /**
   * @param {string} name
   * @param {Partial<SketchNode>} [details]
   */
  table(name, details) {
    const table = this.pipeline.tables.get(name);
    const isLong = !isLocation(name) && shortName(name).length > LONGEST_TITLE;
    return this.node(`table ${name}`, {
      title: isLong ? name.split(".").at(-1) : shortName(name),
      subtitle: [isLong && name.split(".").at(-2), table?.kind ?? "table", table?.team].filter(Boolean).join(" · "),
      fullName: name,
      shape: ["view", "ephemeral"].includes(table?.kind) ? "view" : "table",
      href: tableAddress(name),
      ...details,
    });
  }

  /** Adds every edge of the schedule between the jobs that are in the sketch. */
  joinJobs() {
    for (const key of [...this.nodes.keys()].filter((key) => key.startsWith("job "))) {
      for (const { before, kind } of this.pipeline.edgesInto(key.slice(4))) {
        /** @type {EdgeStyle} */
        const details = kind === "broken-sensor" ? { label: "broken sensor", tone: "warning", isMissing: true } : {};
        if (this.nodes.has(`job ${before}`))
          this.edge(`job ${before}`, key, { label: kind !== "edge" && kind, ...details });
      }
    }
  }

  /**
   * Adds the first few, and counts the rest.
   * @template T
   * @param {T[]} items
   * @param {number} most
   * @param {(item: T) => unknown} add
   */
  addFirst(items, most, add) {
    for (const item of items.slice(0, most)) add(item);
    this.leftOut += Math.max(0, items.length - most);
  }

  restIsContext() {
    this.essential = this.nodes.size;
  }

  /**
   * A copy with only the first nodes.
   * @param {number} count
   */
  cutTo(count) {
    const nodes = new Map([...this.nodes].slice(0, count));
    const edges = new Map([...this.edges].filter(([, { from, to }]) => nodes.has(from) && nodes.has(to)));
    const groups = new Map([...this.groups].filter(([key]) => [...nodes.values()].some(({ group }) => group === key)));
    const leftOut = this.leftOut + this.nodes.size - nodes.size;
    return Object.assign(new Sketch(this.pipeline), this, { nodes, edges, groups, leftOut });
  }
}
