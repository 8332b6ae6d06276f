// What a small graph holds, before it is laid out. A tone is error, warning, info, focus, or good; or none.

const LONGEST_TITLE = 24;

class Sketch {
  nodes = new Map();
  edges = new Map();
  groups = new Map();
  // Said under the drawing, or in its place if it is empty.
  note = null;
  leftOut = 0;
  prefersAcross = false;
  // The nodes after this many only give context, and go if there is no room for them.
  essential = Infinity;

  constructor(estate) {
    this.estate = estate;
  }

  /** The first description of a node or an edge stands, so the important ones are added first. */
  node(key, details) {
    if (!this.nodes.has(key)) this.nodes.set(key, details);
    return key;
  }

  edge(from, to, details = {}) {
    const key = JSON.stringify([from, to]);
    if (from !== to && !this.edges.has(key)) this.edges.set(key, { from, to, ...details });
  }

  /** With `isBoxed`, inside a box for its DAG. */
  job(id, { isBoxed = true, ...details } = {}) {
    const job = this.estate.jobs.get(id);
    const dag = this.estate.dags.get(dagOf(id));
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

  table(name, details) {
    const table = this.estate.tables.get(name);
    const isLong = shortName(name).length > LONGEST_TITLE;
    return this.node(`table ${name}`, {
      title: isLong ? name.split(".").at(-1) : shortName(name),
      subtitle: [isLong && name.split(".").at(-2), table?.kind ?? "table", table?.team].filter(Boolean).join(" · "),
      fullName: name,
      shape: ["view", "ephemeral"].includes(table?.kind) ? "view" : "table",
      href: tableAddress(name),
      ...details,
    });
  }

  /** Every edge of the schedule between the jobs that are in the sketch. */
  joinJobs() {
    for (const key of [...this.nodes.keys()].filter((key) => key.startsWith("job "))) {
      for (const { before, kind } of this.estate.edgesInto(key.slice(4))) {
        const details = kind === "broken-sensor" ? { label: "broken sensor", tone: "warning", isMissing: true } : {};
        if (this.nodes.has(`job ${before}`))
          this.edge(`job ${before}`, key, { label: kind !== "edge" && kind, ...details });
      }
    }
  }

  /** Adds the first few, and counts the rest. */
  some(items, most, add) {
    items.slice(0, most).forEach((item) => add(item));
    this.leftOut += Math.max(0, items.length - most);
  }

  restIsContext() {
    this.essential = this.nodes.size;
  }

  /** A copy with only the first nodes. */
  cutTo(count) {
    const nodes = new Map([...this.nodes].slice(0, count));
    const edges = new Map([...this.edges].filter(([, { from, to }]) => nodes.has(from) && nodes.has(to)));
    const groups = new Map([...this.groups].filter(([key]) => [...nodes.values()].some(({ group }) => group === key)));
    return { ...this, nodes, edges, groups, leftOut: this.leftOut + this.nodes.size - nodes.size };
  }
}
