// One finding's neighbourhood, in each of the two graphs.

const WHAT_IS_MISSING = new Map([
  ["weak-dependency", "may not wait"],
  ["previous-run-read", "previous run's data"],
  ["hidden-ref", "no ref()"],
  ["unguarded-external", "no freshness check"],
  ["unscheduled-model", "never built"],
  ["ungated-test", "tests not passed yet"],
]);

function markOf(estate, finding) {
  // A private model that is read by name is a finding even where the reader waits.
  const isAwaited = estate.readsOf(finding.job).some((read) => read.relation === finding.relation && read.declared);
  const label = WHAT_IS_MISSING.get(finding.rule) ?? (isAwaited ? "private model" : "nothing waits");
  return { tone: finding.severity, isMissing: true, label };
}

function blamedWriters(finding) {
  return finding.unawaited.length ? finding.unawaited : finding.writers;
}

function scheduleAround(estate, finding) {
  const sketch = new Sketch(estate);
  const { job, relation, severity } = finding;
  if (finding.rule === "hidden-ref" && (!job || finding.writers.includes(job))) return dbtOrderAround(estate, finding);
  if (!job) return Object.assign(sketch, { note: "This finding is about no job." });

  const reader = sketch.job(job, { tone: relation ? "focus" : severity });
  const writers = blamedWriters(finding).filter((writer) => writer !== job);
  sketch.some(writers, 3, (writer) => {
    sketch.edge(sketch.job(writer, { tone: severity }), reader, markOf(estate, finding));
    const way = [...shortestWay(estate, writer, job), ...shortestWay(estate, job, writer)];
    sketch.some(way, 6, (between) => sketch.job(between));
  });
  if (relation && !finding.writers.length) {
    const subtitle = finding.loaded_by[0]?.name ?? (finding.relation_team && `team ${finding.relation_team}`);
    const outside = sketch.node("outside", { title: "No known job", subtitle, shape: "outside ghost", tone: severity });
    sketch.edge(outside, reader, markOf(estate, finding));
  }
  const broken = estate.edgesInto(job).filter((edge) => edge.kind === "broken-sensor");
  sketch.some(broken, 3, ({ before }) => {
    sketch.edge(sketch.job(before), reader, { label: "broken sensor", tone: severity, isMissing: true });
  });
  sketch.restIsContext();
  const unseen = (jobs) => jobs.filter((each) => !sketch.nodes.has(`job ${each}`));
  sketch.some(unseen(estate.edgesInto(job).map((edge) => edge.before)), 3, (parent) => sketch.job(parent));
  sketch.some(unseen(estate.edgesFrom(job).map((edge) => edge.after)), 2, (child) => sketch.job(child));
  // A sensor says little without what it waits for.
  for (const { before } of estate.edgesInto(job).filter((edge) => sketch.nodes.has(`job ${edge.before}`))) {
    const awaited = estate.edgesInto(before).filter((edge) => edge.kind.endsWith("sensor"));
    sketch.some(unseen(awaited.map((edge) => edge.before)), 1, (target) => sketch.job(target));
  }
  sketch.joinJobs();
  return sketch;
}

/** The jobs between two, if the schedule leads from the first to the second. */
function shortestWay(estate, from, to) {
  const cameFrom = new Map([[from, null]]);
  for (const job of cameFrom.keys()) {
    for (const { after } of estate.edgesFrom(job)) if (!cameFrom.has(after)) cameFrom.set(after, job);
    if (cameFrom.has(to)) break;
  }
  const way = [];
  for (let job = cameFrom.get(to); job && job !== from; job = cameFrom.get(job)) way.unshift(job);
  return way;
}

/** Inside one dbt command, dbt is the scheduler. */
function dbtOrderAround(estate, finding) {
  const sketch = new Sketch(estate);
  sketch.groups.set("dbt", finding.job ? `dbt, in ${taskOf(finding.job)}` : "dbt");
  const model = (name, tone) =>
    sketch.node(name, { title: name, subtitle: "dbt node", shape: "job", group: "dbt", tone });
  const reader = model(finding.chain[0] ?? "its reader", "focus");
  const target = model(estate.tables.get(finding.relation)?.model ?? shortName(finding.relation), finding.severity);
  sketch.edge(target, reader, markOf(estate, finding));
  sketch.restIsContext();
  const planned = estate.report.plans.find((plan) => plan.graph === "dbt")?.nodes;
  const parents = planned?.find(({ node }) => node === readingFlows(estate, finding)[0]?.id)?.after ?? [];
  sketch.some(parents, 3, (parent) => sketch.edge(model(nodeName(parent)), reader));
  return sketch;
}

function nodeName(uniqueId) {
  return uniqueId.split(".").slice(2).join(".");
}

/** The steps of the job that read the table, or the view before it. The one that the chain names comes first. */
function readingFlows(estate, finding) {
  const isNamed = (flow) => flow.kind === "node" && estate.tables.get(flow.writes[0])?.model === finding.chain[0];
  const readers = estate.readers(finding.via[0] ?? finding.relation);
  if (finding.rule === "hidden-ref" && readers.some(isNamed)) return readers.filter(isNamed);
  const own = readers.filter((flow) => flow.stores && flow.jobs.includes(finding.job));
  return [...own.filter(isNamed), ...own.filter((flow) => !isNamed(flow))];
}

function lineageAround(estate, finding) {
  if (finding.rule === "broken-sensor") return lineageAcrossSensor(estate, finding);
  if (!finding.relation) return lineageOfJob(estate, finding.job);
  const sketch = new Sketch(estate);
  const tone = finding.severity;
  const flows = readingFlows(estate, finding);
  const chain = [finding.relation, ...[...finding.via].reverse()];
  const keys = chain.map((name) => sketch.table(name, { tone }));
  const ends = [];
  sketch.some(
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
    sketch.some(written, 2, (name) => sketch.edge(reader, sketch.table(name)));
  }
  keys.forEach((key, index) => {
    const next = index + 1 < keys.length ? [keys[index + 1]] : ends;
    for (const each of next) sketch.edge(key, each, index ? { tone } : markOf(estate, finding));
  });
  sketch.some(
    blamedWriters(finding).filter((writer) => writer !== finding.job),
    2,
    (writer) => {
      sketch.edge(sketch.job(writer, { tone, isBoxed: false }), keys[0], { tone });
    },
  );

  sketch.restIsContext();
  // What else flows in at the same place is usually what the schedule does wait for.
  const joining = finding.via.length ? estate.makers(chain[1])[0] : flows[0];
  const joint = finding.via.length ? keys[1] : ends[0];
  const others = (joining?.reads ?? []).filter((name) => !sketch.nodes.has(`table ${name}`));
  sketch.some(joint ? others : [], 2, (name) => {
    sketch.edge(sketch.table(name), joint);
    const awaited = estate.readsOf(finding.job).find((read) => read.relation === name && read.declared);
    if (awaited) sketch.edge(sketch.job(awaited.writers[0], { isBoxed: false }), `table ${name}`);
  });
  return sketch;
}

function lineageOfJob(estate, id) {
  const sketch = new Sketch(estate);
  const job = estate.jobs.get(id);
  const read = job ? distinct([...job.reads, ...job.checks]).filter((name) => !job.writes.includes(name)) : [];
  if (!read.length && !job?.writes.length) return Object.assign(sketch, { note: "It is not known to use any table." });
  const key = sketch.job(id, { tone: "focus", isBoxed: false });
  sketch.some(read, 4, (name) => sketch.edge(sketch.table(name), key));
  sketch.some(job.writes, 4, (name) => sketch.edge(key, sketch.table(name)));
  return sketch;
}

/** The reads that the sensor was meant to make safe. */
function lineageAcrossSensor(estate, finding) {
  const sketch = new Sketch(estate);
  const awaited = estate.edgesInto(finding.job).filter((edge) => edge.kind !== "edge");
  const earlier = jobsOrderedWith(
    estate,
    awaited.map((edge) => edge.before),
    true,
  );
  const later = [...jobsOrderedWith(estate, [finding.job], false)];
  const reads = later
    .flatMap(estate.readsOf)
    .filter((read) => !read.declared && read.writers.some((job) => earlier.has(job)));
  const tone = finding.severity;
  sketch.some(reads, 3, (read) => {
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
