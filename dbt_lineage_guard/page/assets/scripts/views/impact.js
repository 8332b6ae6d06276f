// A table or a job, lit up in both graphs.

import { addressOf, addressWith, findingAddress, tableLink, teamLink } from "../address.js";
import { distinct, lookUp, matching } from "../collections.js";
import { card, codeBlock, emptyState, fileAndLine, firstFew, h, heading, pill, tableOf, tiles } from "../dom.js";
import { graphPane } from "../graphs/drawing.js";
import { lineageOfReach, reachOf, scheduleOfReach } from "../graphs/reach.js";
import { airflowLink } from "../host.js";
import { counted, dagOf, formatNumber, isHidden, operatorOf, shellWord, shortName, taskOf } from "../words.js";
import { filteredFindings } from "./findings.js";
import {
  choices,
  choiceText,
  filterBox,
  jobWithAirflow,
  legend,
  listAndDetail,
  notInTheReport,
  toggle,
} from "./parts.js";

/** @import { State } from "../address.js" */
/** @import { ImpactTarget, Reach } from "../graphs/reach.js" */
/** @import { Pipeline } from "../pipeline.js" */

const DRAWN = { usual: 12, more: 48 };

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function impactView(pipeline, state) {
  const isOfJobs = Boolean(state.job) || (!state.table && state.of === "jobs");
  const key = isOfJobs ? "job" : "table";
  const names = isOfJobs ? [...pipeline.jobs.keys()].filter((job) => !isHidden(job)) : [...pipeline.tables.keys()];
  const shown = matching(names, state.find, String);
  const worst = filteredFindings(pipeline, { dag: state.dag }).find((finding) => finding.relation)?.relation;
  const chosen = state[key] ?? (shown.includes(worst) ? worst : shown[0]);
  const controls = [
    toggle(
      ["Tables", addressOf({ view: "impact" }), !isOfJobs],
      ["Jobs", addressOf({ view: "impact", of: "jobs" }), isOfJobs],
    ),
    filterBox(`Find a ${key}`, state),
  ];
  const list = choices(shown, chosen, (name) => ({
    href: addressWith({ [key]: name }),
    content: isOfJobs
      ? choiceText(taskOf(name), dagOf(name))
      : choiceText(shortName(name), `${pipeline.tables.get(name).kind} · ${name}`),
  }));
  const detail = !chosen
    ? emptyState(`No ${key}`)
    : names.includes(chosen)
      ? impactDetail(pipeline, { [key]: chosen }, state)
      : notInTheReport(chosen);
  return listAndDetail(controls, list, detail);
}

/**
 * @param {Pipeline} pipeline
 * @param {ImpactTarget} target
 * @param {State} state
 */
function impactDetail(pipeline, target, state) {
  const isUpstream = state.towards === "upstream";
  const name = target.job ?? target.table;
  const subject = target.job ? pipeline.jobs.get(name) : pipeline.tables.get(name);
  const reach = reachOf(pipeline, target, isUpstream);
  const most = state.size === "more" ? DRAWN.more : DRAWN.usual;
  const sketches = [scheduleOfReach(pipeline, reach, most), lineageOfReach(pipeline, reach, target, most)];
  if (state.size) for (const sketch of sketches) sketch.restIsContext();
  const tables = [...reach.tables.keys()].filter((table) => !reach.own.includes(table));
  const unknown = pipeline.report.jobs.filter((job) => job.unknown.length).length;
  const sizeLink = h(
    "a",
    { href: addressWith({ ...target, size: state.size ? null : "more" }) },
    state.size ? "Draw fewer" : "Draw more",
  );
  return [
    heading(
      [
        pill("kind" in subject ? subject.kind : operatorOf(subject)),
        subject.team && h("span", "team ", teamLink(subject.team)),
        fileAndLine(subject.location),
        target.job && airflowLink(pipeline, dagOf(name), taskOf(name)),
      ],
      name,
      toggle(
        ["What it affects", addressWith({ ...target, towards: null }), !isUpstream],
        ["What feeds it", addressWith({ ...target, towards: "upstream" }), isUpstream],
      ),
    ),
    tiles(
      [isUpstream ? "Tables and views that feed it" : "Tables and views affected", formatNumber(tables.length)],
      [isUpstream ? "Jobs that feed it" : "Jobs affected", formatNumber(reach.jobs.length)],
      [
        isUpstream ? "Of those, not waited for" : "Of those, not waiting",
        formatNumber(reach.missed.length),
        reach.missed.length ? "error" : "",
      ],
    ),
    h(
      "div.panes",
      graphPane("Schedule", "what waits for what", sketches[0]),
      graphPane("Data lineage", "what reads what", sketches[1]),
    ),
    legend(
      ["focus", "chosen"],
      ["good", "shares its data, and is ordered with it"],
      ["error", "shares its data, with a wait missing"],
    ),
    (state.size || sketches.some((sketch) => sketch.nodes.size > sketch.essential)) && h("p", sizeLink),
    unknown &&
      h(
        "p.caution",
        `${counted(unknown, "job")} with unknown tables could also be involved. `,
        h("a", { href: addressOf({ view: "coverage" }) }, "See which"),
      ),
    reach.jobs.length && affectedJobs(pipeline, reach),
    tables.length && card("Tables and views", h("p.tables-reached", firstFew(tables, tableLink, 30))),
    card(
      "Follow a delay, a failure or a column",
      codeBlock(`lineage-guard impact ${shellWord(name)} ${isUpstream ? "--upstream" : "--event late"}`),
    ),
  ];
}

/**
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 */
function affectedJobs(pipeline, reach) {
  const missed = new Set(reach.missed);
  const undeclaredReadsOf = lookUp(reach.undeclaredReads, (read) => (reach.isUpstream ? read.writers : read.job));
  /** @param {string} job */
  const row = (job) => {
    const findings = undeclaredReadsOf(job).map(pipeline.findingFor).filter(Boolean);
    return [
      jobWithAirflow(pipeline, job),
      teamLink(pipeline.jobs.get(job).team),
      missed.has(job) ? pill("wait missing", "error") : pill("ordered", "good"),
      firstFew(findings, (finding) => h("a.name", { href: findingAddress(finding) }, shortName(finding.relation)), 2),
    ];
  };
  return card(
    "Jobs",
    tableOf(["Job", "Team", "Schedule", "Gaps"], distinct([...missed, ...reach.jobs]), row, { size: 20 }),
  );
}
