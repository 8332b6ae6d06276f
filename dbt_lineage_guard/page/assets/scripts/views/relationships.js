// The keys on which tables are joined.

import { addressWith, tableAddress, viewAddress } from "../address.js";
import { grouped, matching } from "../collections.js";
import { card, emptyState, fileAndLine, firstFew, h, heading, pill, tableOf, withCode } from "../dom.js";
import { graphPane } from "../graphs/drawing.js";
import { FONTS, fitted } from "../graphs/layout.js";
import { MOST_NEIGHBOURS, Sketch } from "../graphs/sketch.js";
import { counted, shortName } from "../words.js";
import { choices, choiceText, filterBox, listAndDetail } from "./parts.js";

/** @import { State } from "../address.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { JoinEvidence, JoinKey, Relationship } from "../report_types.js" */

const CARDINALITIES = new Map([
  ["many-to-one", "n:1"],
  ["one-to-one", "1:1"],
  ["many-to-many", "n:m"],
]);

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function relationshipsView(pipeline, state) {
  const byTable = grouped(pipeline.report.relationships, ({ left, right }) => [left.relation, right.relation]);
  const names = [...byTable.keys()].sort((a, b) => byTable.get(b).length - byTable.get(a).length);
  const shown = matching(names, state.find, String);
  const chosen = state.table ?? shown[0];
  const list = choices(shown, chosen, (name) => ({
    href: addressWith({ table: name }),
    content: choiceText(shortName(name), counted(byTable.get(name).length, "relationship")),
  }));
  const none = pipeline.report.has_relationships
    ? emptyState("No relationship", "They come from joins, and from dbt's relationships tests and constraints.")
    : emptyState("Relationships were not looked for", "This report was made with --no-relationships.");
  const skipped = pipeline.report.skipped_joins;
  return listAndDetail(filterBox("Find a table", state), list, [
    byTable.has(chosen) ? relationshipsOf(pipeline, chosen, byTable.get(chosen)) : none,
    skipped &&
      h(
        "p.quiet",
        withCode(
          `In all, ${counted(skipped, "piece")} of SQL could not be followed; \`lineage-guard relationships\` says which.`,
        ),
      ),
  ]);
}

/**
 * It is made from the keys, since a query's own text may hold values.
 * @param {Relationship} relationship
 */
function conditionOf({ left, right }) {
  const [many, one] = [left, right].map(({ relation }) => relation.split(".").at(-1));
  return left.columns.map((column, index) => `${many}.${column} = ${one}.${right.columns[index]}`).join(" and ");
}

/**
 * @param {Pipeline} pipeline
 * @param {string} name
 * @param {Relationship[]} relationships
 */
function relationshipsOf(pipeline, name, relationships) {
  /** @param {string} table */
  const addressOfTable = (table) => viewAddress({ view: "relationships", table });
  /** @param {JoinKey} key */
  const end = ({ relation }) => h("a.name", { href: addressOfTable(relation), title: relation }, shortName(relation));
  /** @param {JoinEvidence} found */
  const evidence = ({ kind, location, cell }) =>
    h("span", fileAndLine(location), ` (${kind}${cell ? `, cell ${cell}` : ""})`);
  /** @param {Relationship} relationship */
  const row = (relationship) => [
    [end(relationship.left), " → ", end(relationship.right), h("div.quiet.name.condition", conditionOf(relationship))],
    [relationship.cardinality, relationship.reason && h("div.quiet", withCode(relationship.reason))],
    pill(relationship.status, relationship.status === "implicit" ? "" : "good"),
    [firstFew(relationship.evidence, evidence, 2), relationship.notes.map((note) => h("p.caution", withCode(note)))],
  ];
  const sketch = new Sketch(pipeline);
  /** @param {string} table */
  const add = (table) => sketch.table(table, { href: addressOfTable(table), tone: table === name ? "focus" : null });
  sketch.prefersAcross = true;
  add(name);
  const pairs = grouped(relationships, ({ left, right }) => JSON.stringify([left.relation, right.relation]));
  sketch.addFirst([...pairs.values()], MOST_NEIGHBOURS, (same) => {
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
        pill(pipeline.tables.get(name)?.kind ?? "table"),
        pipeline.tables.has(name) && h("a", { href: tableAddress(name) }, "See its impact"),
      ],
      name,
    ),
    graphPane("Relationships", "an arrow points from many to one", sketch),
    card("Keys", tableOf(["Join", "Cardinality", "Status", "Evidence"], relationships, row, { size: 20 })),
  ];
}
