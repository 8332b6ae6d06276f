// How far a table or a job reaches, in the data and in the schedule. Each result lists the nearest first.

/** As in `lineage-guard impact`, a job that builds a table for itself is untouched by another job's build of it. */
function dataAfter(estate, tables, builders) {
  const reach = { tables: new Map(tables.map((name) => [name, new Set()])), jobs: new Set() };
  const queue = new Map();
  const visit = (table, jobs) =>
    (jobs.length ? jobs : [""]).forEach((job) => queue.set(`${job}\n${table}`, [table, job]));
  const writersOf = lookUp(estate.report.jobs, (job) => job.writes);
  tables.forEach((table) => visit(table, builders));
  for (const [table, writer] of queue.values()) {
    const throughViews = new Set([table]);
    const rebuilders = writersOf(table).map((job) => job.id);
    for (const read of throughViews) {
      for (const flow of estate.readers(read)) {
        const running = flow.jobs.filter((job) => job === writer || !rebuilders.includes(job));
        if (flow.stores && flow.jobs.length && !running.length) continue;
        if (flow.stores) running.forEach((job) => reach.jobs.add(job));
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

function dataBefore(estate, tables, flows) {
  const reach = { tables: new Map(tables.map((name) => [name, new Set()])), jobs: new Set() };
  const queue = flows.map((flow) => [flow, flow.writes.filter((name) => reach.tables.has(name))]);
  for (const [flow, built] of queue) {
    if (flow.stores) flow.jobs.forEach((job) => reach.jobs.add(job));
    for (const read of flow.reads) {
      if (!reach.tables.has(read)) queue.push(...estate.makers(read).map((maker) => [maker, [read]]));
      reach.tables.set(read, new Set([...(reach.tables.get(read) ?? []), ...built]));
    }
  }
  return reach;
}

function jobsOrderedWith(estate, origins, isUpstream) {
  const reached = new Set(origins);
  for (const job of reached) {
    for (const edge of isUpstream ? estate.edgesInto(job) : estate.edgesFrom(job)) {
      if (edge.kind !== "broken-sensor") reached.add(isUpstream ? edge.before : edge.after);
    }
  }
  return reached;
}

/** `target` has a `table` or a `job`. */
function reachOf(estate, target, isUpstream) {
  const tables = target.job ? estate.jobs.get(target.job).writes : [target.table];
  const origins = target.job ? [target.job] : buildersOf(estate, target.table);
  const flows = target.job ? estate.flowsOf(target.job) : estate.makers(target.table);
  const data = isUpstream ? dataBefore(estate, tables, flows) : dataAfter(estate, tables, origins);
  const ordered = jobsOrderedWith(estate, origins, isUpstream);
  const jobs = [...data.jobs].filter((job) => !origins.includes(job));
  const involved = new Set([...origins, ...jobs]);
  // A path may be drawn and still guarantee nothing, so the report's own verdict on each read counts too.
  const gaps = [...involved].flatMap(estate.readsOf).filter((read) => !read.declared && data.tables.has(read.relation));
  const blamed = new Set(gaps.flatMap((read) => (isUpstream ? read.writers : [read.job])));
  const missed = jobs.filter((job) => !ordered.has(job) || blamed.has(job));
  return { own: tables, origins, tables: data.tables, jobs, ordered, gaps, missed, isUpstream };
}

function scheduleOfReach(estate, reach, most) {
  const sketch = new Sketch(estate);
  const [missed, affected] = [new Set(reach.missed), new Set(reach.jobs)];
  const toneOf = (job) =>
    reach.origins.includes(job) ? "focus" : missed.has(job) ? "error" : affected.has(job) ? "good" : null;
  const wayTo = (job) => {
    const ways = reach.origins
      .slice(0, 3)
      .map((origin) => (reach.isUpstream ? shortestWay(estate, job, origin) : shortestWay(estate, origin, job)));
    return [...(ways.find((way) => way.length) ?? []), job];
  };
  // First the jobs that share its data, each with the way to it; then those that are only ordered with it.
  const waiting = reach.jobs
    .filter((job) => !missed.has(job))
    .slice(0, most)
    .flatMap(wayTo);
  const sharing = distinct([...reach.origins, ...reach.missed.slice(0, most / 2), ...waiting, ...reach.jobs]);
  const jobs = distinct([...sharing, ...reach.ordered]);
  sketch.some(jobs, most, (job) => sketch.job(job, { tone: toneOf(job) }));
  sketch.essential = Math.min(sharing.length, reach.origins.length + 3);
  for (const { job, writers } of reach.gaps) {
    for (const writer of writers.filter((each) => sketch.nodes.has(`job ${each}`) && sketch.nodes.has(`job ${job}`))) {
      sketch.edge(`job ${writer}`, `job ${job}`, { tone: "error", isMissing: true, label: "no wait" });
    }
  }
  sketch.joinJobs();
  if (!jobs.length) sketch.note = "No known job writes or reads it.";
  return sketch;
}

function lineageOfReach(estate, reach, target, most) {
  const sketch = new Sketch(estate);
  const missed = new Set(reach.missed);
  const own = new Set(reach.own);
  const toneOf = (name) => {
    const jobs = estate.makers(name).flatMap((flow) => (flow.stores ? flow.jobs : []));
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
  sketch.some(distinct([...drawn, ...reach.tables.keys()]), drawn.size, (name) =>
    sketch.table(name, { tone: toneOf(name) }),
  );
  const join = (near, far) => (reach.isUpstream ? sketch.edge(far, near) : sketch.edge(near, far));
  for (const name of drawn) {
    const nearer = [...reach.tables.get(name)];
    for (const near of nearer.filter((each) => drawn.has(each))) join(`table ${near}`, `table ${name}`);
    // A job that writes nothing, such as an export, has only what it reads.
    if (!nearer.length && !own.has(name))
      join(sketch.job(target.job, { tone: "focus", isBoxed: false }), `table ${name}`);
  }
  sketch.essential = Math.min(own.size, most / 3) + 3;
  if (!drawn.size) sketch.note = `It is not known to ${reach.isUpstream ? "read" : "write"} any table.`;
  return sketch;
}
