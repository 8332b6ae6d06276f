// Levels and the critical path, of all jobs, of dbt's graph or of one DAG.

import { addressWith } from "../address.js";
import { grouped, matching } from "../collections.js";
import { card, emptyState, firstFew, h, heading, pill, tableOf, tiles } from "../dom.js";
import { graphPane } from "../graphs/drawing.js";
import { Sketch } from "../graphs/sketch.js";
import { counted, dagOf, duration, formatNumber, nodeName, taskOf } from "../words.js";
import { choices, choiceText, filterBox, listAndDetail, notInTheReport } from "./parts.js";

/** @import { State } from "../address.js" */
/** @import { Tone } from "../graphs/sketch.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { Plan, PlannedNode } from "../report_types.js" */

// A longer one cannot be read as a drawing.
const LONGEST_PATH_DRAWN = 5;

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function levelsView(pipeline, state) {
  const { plans } = pipeline.report;
  /** @param {Plan} plan */
  const keyOf = (plan) => (plan.dag ? `dag:${plan.dag}` : plan.graph);
  /** @param {Plan} plan */
  const titleOf = (plan) => plan.dag ?? (plan.graph === "dbt" ? "dbt's graph" : "All jobs");
  const wanted = state.plan ?? (state.dag && `dag:${state.dag}`);
  const plan = wanted ? plans.find((listed) => keyOf(listed) === wanted) : plans[0];
  const list = choices(matching(plans, state.find, titleOf), plan, (listed) => ({
    href: addressWith({ plan: keyOf(listed), node: null }),
    group: listed.dag ? "Each DAG alone" : "Everything",
    content: choiceText(
      titleOf(listed),
      `${counted(listed.nodes.length, listed.graph === "dbt" ? "node" : "job")} in ${counted(depthOf(listed), "level")}`,
    ),
  }));
  const without = wanted && !plan ? notInTheReport(wanted.replace(/^dag:/, "")) : emptyState("No job to order");
  return listAndDetail(
    filterBox("Find a DAG", state),
    list,
    plan?.nodes.length ? planDetail(pipeline, plan, titleOf(plan), state) : without,
  );
}

/** @param {Plan} plan */
function depthOf(plan) {
  return plan.nodes.at(-1)?.level ?? 0;
}

/**
 * @param {Pipeline} pipeline
 * @param {Plan} plan
 * @param {string} title
 * @param {State} state
 */
function planDetail(pipeline, plan, title, state) {
  const isTimed = plan.unit === "seconds";
  /** @param {number} value */
  const amount = (value) => (isTimed ? duration(value) : counted(value, "step"));
  const critical = new Set(plan.critical_path);
  const levels = grouped(plan.nodes, ({ level }) => level);
  const chosen = plan.nodes.find(({ node }) => node === state.node);
  /** @param {string} node */
  const nameOf = (node) => (plan.graph === "dbt" ? nodeName(node) : plan.dag ? taskOf(node) : node);
  /** @param {number} value */
  const share = (value) => `${(100 * value) / (plan.finish || 1)}%`;
  /** @param {PlannedNode} planned */
  const row = (planned) => [
    String(planned.level),
    h("a.name", { href: addressWith({ node: planned.node }) }, nameOf(planned.node)),
    isTimed && !planned.measured && planned.duration ? `about ${amount(planned.duration)}` : amount(planned.duration),
    critical.has(planned.node) ? pill("critical", "focus") : amount(planned.slack),
    h(
      "div.track",
      h(`span.bar.${critical.has(planned.node) ? "focus" : ""}`, {
        style: { marginLeft: share(planned.earliest_start), width: share(planned.duration) },
      }),
      h("span.slack", { style: { width: share(planned.slack) } }),
    ),
  ];
  const rows = [...plan.nodes].sort((a, b) => a.level - b.level || a.slack - b.slack);
  const headings = ["Level", plan.graph === "dbt" ? "Node" : "Job", "Takes", "Slack", "Earliest start to latest end"];
  const byName = new Map(plan.nodes.map((planned) => [planned.node, planned]));
  const path = plan.critical_path.map((node) => byName.get(node));
  const estimated = plan.nodes.filter((planned) => !planned.measured && planned.duration).length;
  const basis = isTimed
    ? estimated &&
      `${formatNumber(estimated)} of ${formatNumber(plan.nodes.length)} have no run time on record, and are given the median.`
    : "No run times are on record, so each counts as one step.";
  return [
    heading(pill(plan.dag ? "DAG" : "plan"), title, basis && h("p.quiet", basis)),
    tiles(
      ["Levels", formatNumber(depthOf(plan))],
      ["In the widest level", formatNumber(Math.max(...[...levels.values()].map((level) => level.length)))],
      ["To finish, with enough workers", amount(plan.finish), "focus"],
    ),
    plan.cycles.map((cycle) => h("p.caution", "This cycle was opened to give an order: ", firstFew(cycle, nameOf))),
    (chosen || plan.critical_path.length <= LONGEST_PATH_DRAWN) &&
      graphPane(
        chosen ? `Around ${nameOf(chosen.node)}` : "Critical path",
        chosen ? "the critical path is in blue" : "the chain that decides the finish",
        planSketch(pipeline, plan, chosen, amount),
      ),
    chosen && h("p", h("a", { href: addressWith({ node: null }) }, "Back to the critical path")),
    card("The critical path, in order", h("div.path", tableOf(headings, path, row))),
    card("Levels", tableOf(headings, rows, row)),
  ];
}

/**
 * @param {Pipeline} pipeline
 * @param {Plan} plan
 * @param {PlannedNode | undefined} chosen
 * @param {(value: number) => string} amount
 */
function planSketch(pipeline, plan, chosen, amount) {
  const sketch = new Sketch(pipeline);
  const nodes = new Map(plan.nodes.map((planned) => [planned.node, planned]));
  /**
   * @param {string} id
   * @returns {Tone}
   */
  const toneOf = (id) => (plan.critical_path.includes(id) ? "focus" : null);
  /** @param {string} id */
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
    sketch.addFirst(chosen.after, 6, add);
    sketch.addFirst(
      plan.nodes.filter(({ after }) => after.includes(chosen.node)).map(({ node }) => node),
      6,
      add,
    );
  } else {
    sketch.addFirst(plan.critical_path, LONGEST_PATH_DRAWN, add);
  }
  for (const id of sketch.nodes.keys()) {
    const before = nodes.get(id).after.filter((parent) => sketch.nodes.has(parent));
    const previousOnPath = plan.critical_path[plan.critical_path.indexOf(id) - 1];
    for (const parent of before.filter((node) => chosen || node === previousOnPath)) {
      sketch.edge(parent, id, { tone: toneOf(parent) ? toneOf(id) : null });
    }
  }
  sketch.prefersAcross = true;
  return sketch;
}
