// Levels and the critical path, of all jobs, of dbt's graph or of one DAG.

function levelsView(estate, state) {
  const { plans } = estate.report;
  const keyOf = (plan) => (plan.dag ? `dag:${plan.dag}` : plan.graph);
  const titleOf = (plan) => plan.dag ?? (plan.graph === "dbt" ? "dbt's graph" : "All jobs");
  const wanted = state.plan ?? (state.dag && `dag:${state.dag}`);
  const plan = wanted ? plans.find((each) => keyOf(each) === wanted) : plans[0];
  const list = choices(matching(plans, state.find, titleOf), plan, (each) => ({
    href: addressWith({ plan: keyOf(each), node: null }),
    group: each.dag ? "Each DAG alone" : "Everything",
    content: choiceText(
      titleOf(each),
      `${counted(each.nodes.length, each.graph === "dbt" ? "node" : "job")} in ${counted(depthOf(each), "level")}`,
    ),
  }));
  const without = wanted && !plan ? notInTheReport(wanted.replace(/^dag:/, "")) : blank("No job to order");
  return listAndDetail(
    narrowing("Find a DAG", state),
    list,
    plan?.nodes.length ? planDetail(estate, plan, titleOf(plan), state) : without,
  );
}

function depthOf(plan) {
  return plan.nodes.at(-1)?.level ?? 0;
}

function planDetail(estate, plan, title, state) {
  const isTimed = plan.unit === "seconds";
  const amount = (value) => (isTimed ? duration(value) : counted(value, "step"));
  const critical = new Set(plan.critical_path);
  const levels = grouped(plan.nodes, ({ level }) => level);
  const chosen = plan.nodes.find(({ node }) => node === state.node);
  const nameOf = (node) => (plan.graph === "dbt" ? nodeName(node) : plan.dag ? taskOf(node) : node);
  const share = (value) => `${(100 * value) / (plan.finish || 1)}%`;
  const row = (each) => [
    String(each.level),
    h("a.name", { href: addressWith({ node: each.node }) }, nameOf(each.node)),
    isTimed && !each.measured && each.duration ? `about ${amount(each.duration)}` : amount(each.duration),
    critical.has(each.node) ? pill("critical", "focus") : amount(each.slack),
    h(
      "div.track",
      h(`span.bar.${critical.has(each.node) ? "focus" : ""}`, {
        style: { marginLeft: share(each.earliest_start), width: share(each.duration) },
      }),
      h("span.slack", { style: { width: share(each.slack) } }),
    ),
  ];
  const rows = [...plan.nodes].sort((a, b) => a.level - b.level || a.slack - b.slack);
  const estimated = plan.nodes.filter((each) => !each.measured && each.duration).length;
  const basis = isTimed
    ? estimated &&
      `${number(estimated)} of ${number(plan.nodes.length)} have no run time on record, and are given the median.`
    : "No run times are on record, so each counts as one step.";
  return [
    heading(pill(plan.dag ? "DAG" : "plan"), title, basis && h("p.quiet", basis)),
    tiles(
      ["Levels", number(depthOf(plan))],
      ["In the widest level", number(Math.max(...[...levels.values()].map((level) => level.length)))],
      ["To finish, with enough workers", amount(plan.finish), "focus"],
    ),
    plan.cycles.map((cycle) => h("p.caution", "This cycle was opened to give an order: ", firstFew(cycle, nameOf))),
    graphPane(
      chosen ? `Around ${nameOf(chosen.node)}` : "Critical path",
      chosen ? "the critical path is in blue" : "the chain that decides the finish",
      planSketch(estate, plan, chosen, amount),
    ),
    chosen && h("p", h("a", { href: addressWith({ node: null }) }, "Back to the critical path")),
    card(
      "Levels",
      tableOf(
        ["Level", plan.graph === "dbt" ? "Node" : "Job", "Takes", "Slack", "Earliest start to latest end"],
        rows,
        row,
      ),
    ),
  ];
}

function planSketch(estate, plan, chosen, amount) {
  const sketch = new Sketch(estate);
  const nodes = new Map(plan.nodes.map((each) => [each.node, each]));
  const toneOf = (id) => (plan.critical_path.includes(id) ? "focus" : null);
  const add = (id) => {
    const { level, duration: takes } = nodes.get(id);
    const isJob = plan.graph === "jobs";
    const subtitle = [isJob && !plan.dag && dagOf(id), `level ${level}`, plan.unit === "seconds" && amount(takes)]
      .filter(Boolean)
      .join(" · ");
    const title = isJob ? taskOf(id) : nodeName(id);
    return sketch.node(id, {
      title,
      subtitle,
      fullName: id,
      shape: isJob ? "job" : "table",
      tone: toneOf(id),
      href: addressWith({ node: id }),
    });
  };
  if (chosen) {
    add(chosen.node);
    sketch.some(chosen.after, 6, add);
    sketch.some(
      plan.nodes.filter(({ after }) => after.includes(chosen.node)).map(({ node }) => node),
      6,
      add,
    );
  } else {
    sketch.some(plan.critical_path, 60, add);
  }
  for (const id of sketch.nodes.keys()) {
    const before = nodes.get(id).after.filter((each) => sketch.nodes.has(each));
    for (const each of chosen
      ? before
      : before.filter((one) => one === plan.critical_path[plan.critical_path.indexOf(id) - 1])) {
      sketch.edge(each, id, { tone: toneOf(each) && toneOf(id) });
    }
  }
  sketch.prefersAcross = true;
  return sketch;
}
