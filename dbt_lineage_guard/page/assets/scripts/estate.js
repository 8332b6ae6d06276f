// The report, with the look-ups that the views share.

/** A map from each key that `keysOf` gives to the items that gave it. */
function grouped(items, keysOf) {
  const groups = new Map();
  for (const item of items) {
    for (const key of new Set([keysOf(item)].flat())) {
      if (key != null) groups.get(key)?.push(item) ?? groups.set(key, [item]);
    }
  }
  return groups;
}

function lookUp(items, keysOf) {
  let groups;
  return (key) => (groups ??= grouped(items, keysOf)).get(key) ?? [];
}

function distinct(items) {
  return [...new Set(items)].filter((item) => item != null);
}

function isOpenGap(finding) {
  return finding.state === "open" && finding.severity !== "info";
}

function estateOf(answer) {
  const { report } = answer;
  const byKey = (items, key) => new Map(items.map((item) => [item[key], item]));
  const tables = byKey(report.tables, "name");
  const withShards = (find) => (name) => distinct([name, ...(tables.get(name)?.same_as ?? [])].flatMap(find));
  const ofJob = lookUp(report.findings, (finding) => finding.job);
  return {
    ...answer,
    tables,
    dags: byKey(report.dags, "id"),
    jobs: byKey(report.jobs, "id"),
    fixes: byKey(report.fixes, "id"),
    flows: byKey(report.flows, "id"),
    jobsIn: lookUp(report.jobs, (job) => job.dag),
    edgesInto: lookUp(report.edges, (edge) => edge.after),
    edgesFrom: lookUp(report.edges, (edge) => edge.before),
    flowsOf: lookUp(report.flows, (flow) => flow.jobs),
    readers: withShards(lookUp(report.flows, (flow) => flow.reads)),
    makers: withShards(lookUp(report.flows, (flow) => flow.writes)),
    readsOf: lookUp(report.reads, (read) => read.job),
    findingsOf: ofJob,
    findingFor: (read) => ofJob(read.job).find((finding) => finding.relation === read.relation),
  };
}

function buildersOf(estate, table) {
  return distinct(estate.makers(table).flatMap((flow) => flow.jobs));
}
