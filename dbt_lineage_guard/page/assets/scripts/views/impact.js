// A table or a job, lit up in both graphs.

import { addressWith, findingAddress, tableLink, teamLink, viewAddress } from "../address.js";
import { distinct, lookUp, matching } from "../collections.js";
import { card, codeBlock, emptyState, facts, fileAndLine, firstFew, h, heading, pill, tableOf, tiles } from "../dom.js";
import { filteredFindings } from "../filters.js";
import { graphPane } from "../graphs/drawing.js";
import { lineageOfReach, scheduleOfReach, TABLE_STATES } from "../graphs/impact.js";
import { reachOf } from "../graphs/reach.js";
import { airflowLink } from "../host.js";
import { verdictOn } from "../pipeline.js";
import { counted, dagOf, formatNumber, isHidden, operatorOf, shellWord, shortName, taskOf } from "../words.js";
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
/** @import { Child, Figure } from "../dom.js" */
/** @import { ImpactTarget, Reach, TableState } from "../graphs/reach.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { Exposure } from "../report_types.js" */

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
  const worst = filteredFindings(pipeline, { dag: state.dag, team: state.team }).find(
    (finding) => finding.relation,
  )?.relation;
  const chosen = state[key] ?? (shown.includes(worst) ? worst : shown[0]);
  const controls = [
    toggle(
      ["Tables", viewAddress({ view: "impact" }), !isOfJobs],
      ["Jobs", viewAddress({ view: "impact", of: "jobs" }), isOfJobs],
    ),
    filterBox(`Find a ${key}`, state),
  ];
  const target = { [key]: chosen };
  const reach = names.includes(chosen) && reachOf(pipeline, target, state.towards === "upstream");
  const list = choices(shown, chosen, (name) => ({
    href: addressWith({ [key]: name }),
    content: isOfJobs
      ? choiceText(taskOf(name), dagOf(name))
      : choiceText(
          shortName(name),
          `${pipeline.tables.get(name).kind} · ${name}`,
          reach && name !== chosen && stateMark(pipeline, reach, name),
        ),
  }));
  const detail = !chosen
    ? emptyState(`No ${key}`)
    : reach
      ? impactDetail(pipeline, target, reach, state)
      : notInTheReport(chosen);
  return listAndDetail(controls, list, detail);
}

/**
 * What a late target does to a table. A limited user is not told that one is safe: a hidden way may lead to it.
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 * @param {string} table
 */
function stateMark(pipeline, reach, table) {
  if (!reach.states) return null;
  const state = reach.states.get(table);
  return state ? pill(...TABLE_STATES.get(state)) : !pipeline.report.is_masked && pill("safe");
}

/**
 * @param {Pipeline} pipeline
 * @param {ImpactTarget} target
 * @param {Reach} reach
 * @param {State} state
 */
function impactDetail(pipeline, target, reach, state) {
  const { isUpstream } = reach;
  const name = target.job ?? target.table;
  const subject = target.job ? pipeline.jobs.get(name) : pipeline.tables.get(name);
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
        ["If it is late", addressWith({ ...target, towards: null }), !isUpstream],
        ["What feeds it", addressWith({ ...target, towards: "upstream" }), isUpstream],
      ),
    ),
    tiles(...figuresOf(reach, tables)),
    h(
      "div.panes",
      graphPane("Schedule", "what waits for what", sketches[0]),
      graphPane("Data lineage", "what reads what", sketches[1]),
    ),
    legend(
      ["focus", "chosen"],
      ["error", isUpstream ? "not waited for" : "stale: runs on old data"],
      ["good", isUpstream ? "waited for" : "delayed: waits for it"],
      !isUpstream && ["warning", "not built: a guard stops it"],
    ),
    (state.size || sketches.some((sketch) => sketch.nodes.size > sketch.essential)) && h("p", sizeLink),
    unknown &&
      h(
        "p.caution",
        `${counted(unknown, "job")} with unknown tables could also be involved. `,
        h("a", { href: viewAddress({ view: "coverage" }) }, "See which"),
      ),
    pipeline.report.is_masked &&
      h("p.caution", "Hidden tables, and whatever is reached only through them, are left out of these counts."),
    !isUpstream &&
      reach.own.length &&
      subject.delay == null &&
      h("p.caution", "This report is from an earlier release, so a guard or a trigger rule may change the answer."),
    tables.length && affectedTables(reach, tables),
    !isUpstream && whomToWarn(pipeline, reach, tables),
    reach.jobs.length && affectedJobs(pipeline, reach),
    card(
      "Follow a failure or a column",
      codeBlock(`lineage-guard impact ${shellWord(name)} ${isUpstream ? "--upstream" : "--event late"}`),
    ),
  ];
}

/**
 * @param {Reach} reach
 * @param {string[]} tables
 * @returns {Figure[]}
 */
function figuresOf(reach, tables) {
  const missed = formatNumber(reach.missed.size);
  const tone = reach.missed.size ? "error" : "";
  if (!reach.states) {
    return [
      ["Tables and views that feed it", formatNumber(tables.length)],
      ["Jobs that feed it", formatNumber(reach.jobs.length)],
      ["Of those, not waited for", missed, tone],
    ];
  }
  const stale = tables.filter((table) => reach.states.get(table) === "stale").length;
  return [
    ["Tables and views affected", formatNumber(tables.length)],
    ["Of those, stale", formatNumber(stale), stale ? "error" : ""],
    ["Jobs affected", formatNumber(reach.jobs.length)],
    ["Of those, not waiting", missed, tone],
  ];
}

/**
 * @param {Reach} reach
 * @param {string[]} tables
 */
function affectedTables(reach, tables) {
  if (!reach.states) return card("Tables and views", h("p.tables-reached", firstFew(tables, tableLink, 30)));
  /** @type {(state: TableState) => [Child, Child]} */
  const row = (state) => {
    const same = tables.filter((table) => reach.states.get(table) === state);
    const links = h("span.tables-reached", { "data-state": state }, firstFew(same, tableLink, 30));
    return [pill(...TABLE_STATES.get(state)), same.length && links];
  };
  return card("Tables and views", facts(...[...TABLE_STATES.keys()].map(row)));
}

/**
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 * @param {string[]} tables
 */
function whomToWarn(pipeline, reach, tables) {
  const exposures = (pipeline.report.exposures ?? []).filter(({ reads }) =>
    reads.some((read) => reach.tables.has(read)),
  );
  const owned = [...tables.map((name) => pipeline.tables.get(name)), ...reach.jobs.map((id) => pipeline.jobs.get(id))];
  const teams = distinct(owned.map((thing) => thing?.team)).sort();
  /** @param {Exposure} exposure */
  const exposed = ({ name, owner, reads }) => {
    const isStale = reads.some((read) => reach.states.get(read) === "stale");
    return h("span", h("span.name.exposure", name), owner && ` (${owner})`, isStale && [" ", pill("stale", "error")]);
  };
  return (
    exposures.length + teams.length > 0 &&
    card(
      "Whom to warn",
      facts(["Exposures", firstFew(exposures, exposed, 10)], ["Teams", firstFew(teams, teamLink, 10)]),
    )
  );
}

/**
 * @param {Pipeline} pipeline
 * @param {Reach} reach
 */
function affectedJobs(pipeline, reach) {
  const undeclaredReadsOf = lookUp(reach.undeclaredReads, (read) => (reach.isUpstream ? read.writers : read.job));
  /** @param {string} job */
  const verdict = (job) => {
    const reads = undeclaredReadsOf(job);
    if (!reach.missed.has(job))
      return reach.stopped.has(job)
        ? pill("stopped", "warning")
        : pill(reach.isUpstream ? "waited for" : "waits", "good");
    if (!reads.length) return pill("gets stale data", "error");
    const isRejected = reads.every((read) => verdictOn(pipeline, read) === "rejected");
    return isRejected ? pill("wait rejected") : pill("wait missing", "error");
  };
  /** @param {string} job */
  const row = (job) => {
    const findings = undeclaredReadsOf(job).map(pipeline.findingFor).filter(Boolean);
    return [
      jobWithAirflow(pipeline, job),
      teamLink(pipeline.jobs.get(job).team),
      verdict(job),
      firstFew(findings, (finding) => h("a.name", { href: findingAddress(finding) }, shortName(finding.relation)), 2),
    ];
  };
  const jobs = distinct([...reach.missed, ...reach.jobs]);
  return card("Jobs", h("div.jobs-reached", tableOf(["Job", "Team", "Schedule", "Gaps"], jobs, row, { size: 20 })));
}
