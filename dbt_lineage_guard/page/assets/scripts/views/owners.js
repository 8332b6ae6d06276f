// DAGs or teams, and the reads between them.

const MOST_NEIGHBOURS = 9;

/** Each read once for each DAG or team that it comes from, other than its own. */
function crossings(estate, byTeam) {
  return estate.report.reads.flatMap((read) => {
    const to = byTeam ? read.team : dagOf(read.job);
    const origins = byTeam ? [read.relation_team] : distinct(read.writers.map(dagOf));
    return origins.filter((from) => from && to && from !== to).map((from) => ({ from, to, read }));
  });
}

function ownersView(estate, state) {
  const byTeam = state.by === "team";
  const key = byTeam ? "team" : "dag";
  const around = lookUp(crossings(estate, byTeam), ({ from, to }) => [from, to]);
  const undeclared = (name) => around(name).filter(({ read }) => !read.declared).length;
  const names = (byTeam ? teamsOf(estate) : [...estate.dags.keys()]).sort((a, b) => undeclared(b) - undeclared(a));
  const shown = matching(names, state.find, String);
  const chosen = state[key] ?? shown[0];
  const controls = [
    toggle(
      ["DAGs", addressOf({ view: "owners" }), !byTeam],
      ["Teams", addressOf({ view: "owners", by: "team" }), byTeam],
    ),
    narrowing(byTeam ? "Find a team" : "Find a DAG", state),
  ];
  const list = choices(shown, chosen, (name) => ({
    href: addressWith({ [key]: name }),
    content: choiceText(
      name,
      counted(around(name).length, "read") + " in or out",
      undeclared(name) && pill(`${number(undeclared(name))} undeclared`, "error"),
    ),
  }));
  const nobody = byTeam
    ? blank(
        "No team",
        h("p", withCode("Teams come from `teams` in lineage_guard.yml, dbt groups, and the owners of tasks.")),
      )
    : blank("No DAG");
  const detail = !chosen
    ? nobody
    : names.includes(chosen)
      ? ownerDetail(estate, chosen, byTeam, around(chosen))
      : notInTheReport(chosen);
  return listAndDetail(controls, list, detail);
}

function teamsOf({ report }) {
  const ofReads = report.reads.flatMap((read) => [read.team, read.relation_team]);
  return distinct([...[...report.jobs, ...report.tables].map(({ team }) => team), ...ofReads]).sort();
}

function ownerDetail(estate, name, byTeam, links) {
  const dag = !byTeam && estate.dags.get(name);
  const jobs = byTeam ? estate.report.jobs.filter(({ team }) => team === name) : estate.jobsIn(name);
  const filter = { [byTeam ? "team" : "dag"]: name };
  const gaps = filteredGaps(estate, filter).filter(isOpenGap).length;
  const sorted = [...links].sort((a, b) => a.read.declared - b.read.declared);
  const section = (title, own) =>
    own.length &&
    card(
      title,
      tableOf(["Table", "Written by", "Read by", "Wait"], own, ({ read }) => readRow(estate, read), { size: 15 }),
    );
  return [
    heading(
      [
        pill(byTeam ? "team" : "DAG"),
        dag && [h("code", scheduleOf(dag)), place(dag.location), airflowLink(estate, name)],
      ],
      name,
      h(
        "p",
        `${counted(jobs.length, "job")} · `,
        h("a", { href: addressOf({ view: "gaps", ...filter }) }, counted(gaps, "open gap")),
      ),
    ),
    graphPane(
      `Reads between ${byTeam ? "teams" : "DAGs"}`,
      "data flows along the arrows",
      ownersAround(estate, name, byTeam, sorted),
    ),
    section(
      "What it reads from others",
      sorted.filter(({ to }) => to === name),
    ),
    section(
      "What others read from it",
      sorted.filter(({ from }) => from === name),
    ),
    jobs.length &&
      card(
        "Jobs",
        h(
          "p",
          firstFew(
            jobs.map(({ id }) => id),
            jobLink,
            20,
          ),
        ),
      ),
  ];
}

function readRow(estate, read) {
  const finding = !read.declared && estate.findingFor(read);
  const verdict = read.declared ? pill("declared", "good") : pill("undeclared", "error");
  return [
    tableLink(read.relation),
    firstFew(read.writers, jobLink, 2),
    jobLink(read.job),
    finding ? h("a", { href: gapAddress(finding) }, verdict) : verdict,
  ];
}

function ownersAround(estate, name, byTeam, links) {
  const sketch = new Sketch(estate);
  const add = (each, tone) => {
    const dag = !byTeam && estate.dags.get(each);
    const details = byTeam
      ? { title: each, shape: "team", href: teamAddress(each) }
      : { title: dagName(each), shape: dag ? "dag" : "dag ghost", href: dagAddress(each) };
    return sketch.node(each, { ...details, subtitle: dag ? scheduleOf(dag) : null, tone });
  };
  sketch.prefersAcross = true;
  add(name, "focus");
  sketch.some([...grouped(links, ({ from, to }) => JSON.stringify([from, to])).values()], MOST_NEIGHBOURS, (same) => {
    const undeclared = same.filter(({ read }) => !read.declared).length;
    const counts = [
      [undeclared, "undeclared"],
      [same.length - undeclared, "declared"],
    ].filter(([count]) => count);
    const label = counts.map(([count, word]) => `${number(count)} ${word}`).join(", ");
    sketch.edge(add(same[0].from), add(same[0].to), {
      label,
      tone: undeclared ? "error" : "good",
      isMissing: undeclared > 0,
    });
  });
  if (!links.length) sketch.note = `No known read joins it to another ${byTeam ? "team" : "DAG"}.`;
  return sketch;
}
