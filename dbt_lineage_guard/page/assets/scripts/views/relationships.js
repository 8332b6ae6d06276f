// The keys on which tables are joined.

const CARDINALITIES = new Map([
  ["many-to-one", "n:1"],
  ["one-to-one", "1:1"],
  ["many-to-many", "n:m"],
]);

function relationshipsView(estate, state) {
  const byTable = grouped(estate.report.relationships, ({ left, right }) => [left.relation, right.relation]);
  const names = [...byTable.keys()].sort((a, b) => byTable.get(b).length - byTable.get(a).length);
  const shown = matching(names, state.find, String);
  const chosen = state.table ?? shown[0];
  const list = choices(shown, chosen, (name) => ({
    href: addressWith({ table: name }),
    content: choiceText(shortName(name), counted(byTable.get(name).length, "relationship")),
  }));
  const none = estate.report.has_relationships
    ? blank("No relationship", "They come from joins, and from dbt's relationships tests and constraints.")
    : blank("Relationships were not looked for", "This report was made with --no-relationships.");
  const skipped = estate.report.skipped_joins;
  return listAndDetail(narrowing("Find a table", state), list, [
    byTable.has(chosen) ? relationshipsOf(estate, chosen, byTable.get(chosen)) : none,
    skipped &&
      h(
        "p.quiet",
        withCode(
          `In all, ${counted(skipped, "piece")} of SQL could not be followed; \`lineage-guard relationships\` says which.`,
        ),
      ),
  ]);
}

function relationshipsOf(estate, name, relationships) {
  const addressOfTable = (table) => addressOf({ view: "relationships", table });
  const end = ({ relation, columns }) => [
    h("a.name", { href: addressOfTable(relation), title: relation }, shortName(relation)),
    h("div.quiet.name", columns.join(", ")),
  ];
  const evidence = ({ kind, location }) => h("span", place(location), ` (${kind})`);
  const row = (each) => [
    end(each.left),
    end(each.right),
    [each.cardinality, each.reason && h("div.quiet", withCode(each.reason))],
    pill(each.status, each.status === "implicit" ? "" : "good"),
    [firstFew(each.evidence, evidence, 2), each.notes.map((note) => h("p.caution", withCode(note)))],
  ];
  const sketch = new Sketch(estate);
  const add = (table) => sketch.table(table, { href: addressOfTable(table), tone: table === name ? "focus" : null });
  sketch.prefersAcross = true;
  add(name);
  const pairs = grouped(relationships, ({ left, right }) => JSON.stringify([left.relation, right.relation]));
  sketch.some([...pairs.values()], MOST_NEIGHBOURS, (same) => {
    const [{ left, right, cardinality }] = same;
    const key = [fitted(left.columns.join(", "), FONTS.label, 160), CARDINALITIES.get(cardinality)]
      .filter(Boolean)
      .join("  ·  ");
    sketch.edge(add(left.relation), add(right.relation), {
      label: same.length > 1 ? counted(same.length, "key") : key,
      tone: same.some(({ status }) => status !== "implicit") ? "good" : null,
      isUndirected: cardinality !== "many-to-one",
    });
  });
  return [
    heading(
      [
        pill(estate.tables.get(name)?.kind ?? "table"),
        estate.tables.has(name) && h("a", { href: tableAddress(name) }, "See its impact"),
      ],
      name,
    ),
    graphPane("Relationships", "an arrow points from many to one", sketch),
    card("Keys", tableOf(["From", "To", "Cardinality", "Status", "Evidence"], relationships, row, { size: 20 })),
  ];
}
