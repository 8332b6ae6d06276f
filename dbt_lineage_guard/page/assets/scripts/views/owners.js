// DAGs or teams, and the reads between them.

import {
  addressOf,
  addressWith,
  dagAddress,
  findingAddress,
  jobLink,
  tableLink,
  teamAddress,
  viewAddress,
} from "../address.js";
import { distinct, grouped, lookUp, matching } from "../collections.js";
import { card, emptyState, fileAndLine, firstFew, h, heading, pill, tableOf, withCode } from "../dom.js";
import { filteredFindings } from "../filters.js";
import { graphPane } from "../graphs/drawing.js";
import { MOST_NEIGHBOURS, Sketch } from "../graphs/sketch.js";
import { airflowLink } from "../host.js";
import { isOpenErrorOrWarning, teamsOf, verdictOn } from "../pipeline.js";
import { counted, dagName, dagOf, formatNumber, scheduleOf } from "../words.js";
import { choices, choiceText, filterBox, listAndDetail, notInTheReport, toggle } from "./parts.js";

/** @import { State } from "../address.js" */
/** @import { Tone } from "../graphs/sketch.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { Read } from "../report_types.js" */

/** @typedef {{ from: string, to: string, read: Read, verdict: string }} Crossing */

/**
 * The worst first.
 * @type {Map<string, Tone>}
 */
const VERDICT_TONES = new Map([
  ["undeclared", "error"],
  ["rejected", "info"],
  ["declared", "good"],
]);

/**
 * Each read once for each DAG or team that it comes from, other than its own.
 * @param {Pipeline} pipeline
 * @param {boolean} byTeam
 */
function crossings(pipeline, byTeam) {
  return pipeline.report.reads.flatMap((read) => {
    const to = byTeam ? read.team : dagOf(read.job);
    const origins = byTeam ? [read.relation_team] : distinct(read.writers.map(dagOf));
    return origins
      .filter((from) => from && to && from !== to)
      .map((from) => ({ from, to, read, verdict: verdictOn(pipeline, read) }));
  });
}

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function ownersView(pipeline, state) {
  const byTeam = state.by === "team";
  const key = byTeam ? "team" : "dag";
  const around = lookUp(crossings(pipeline, byTeam), ({ from, to }) => [from, to]);
  /** @param {string} name */
  const undeclared = (name) => around(name).filter(({ verdict }) => verdict === "undeclared").length;
  const names = (byTeam ? teamsOf(pipeline) : [...pipeline.dags.keys()]).sort((a, b) => undeclared(b) - undeclared(a));
  const shown = matching(names, state.find, String);
  const chosen = state[key] ?? shown[0];
  const controls = [
    toggle(
      ["DAGs", viewAddress({ view: "owners" }), !byTeam],
      ["Teams", viewAddress({ view: "owners", by: "team" }), byTeam],
    ),
    filterBox(byTeam ? "Find a team" : "Find a DAG", state),
  ];
  const list = choices(shown, chosen, (name) => ({
    href: addressWith({ [key]: name }),
    content: choiceText(
      name,
      `${counted(around(name).length, "read")} in or out`,
      undeclared(name) && pill(`${formatNumber(undeclared(name))} undeclared`, "error"),
    ),
  }));
  const nobody = byTeam
    ? emptyState(
        "No team",
        h("p", withCode("Teams come from `teams` in lineage_guard.yml, dbt groups, and the owners of tasks.")),
      )
    : emptyState("No DAG");
  const detail = !chosen
    ? nobody
    : names.includes(chosen)
      ? ownerDetail(pipeline, chosen, byTeam, around(chosen))
      : notInTheReport(chosen);
  return listAndDetail(controls, list, detail);
}

/**
 * @param {Pipeline} pipeline
 * @param {string} name
 * @param {boolean} byTeam
 * @param {Crossing[]} links
 */
function ownerDetail(pipeline, name, byTeam, links) {
  const dag = !byTeam && pipeline.dags.get(name);
  const jobs = byTeam ? pipeline.report.jobs.filter(({ team }) => team === name) : pipeline.jobsIn(name);
  const filter = { [byTeam ? "team" : "dag"]: name };
  const openCount = filteredFindings(pipeline, filter).filter(isOpenErrorOrWarning).length;
  const sorted = [...VERDICT_TONES.keys()].flatMap((verdict) => links.filter((link) => link.verdict === verdict));
  /**
   * @param {string} title
   * @param {Crossing[]} own
   */
  const section = (title, own) =>
    own.length &&
    card(
      title,
      tableOf(["Table", "Written by", "Read by", "Wait"], own, (link) => readRow(pipeline, link), { size: 15 }),
    );
  return [
    heading(
      [
        pill(byTeam ? "team" : "DAG"),
        dag && [h("code", scheduleOf(dag)), fileAndLine(dag.location), airflowLink(pipeline, name)],
      ],
      name,
      h(
        "p",
        `${counted(jobs.length, "job")} · `,
        h("a", { href: addressOf({ view: "gaps", ...filter }) }, counted(openCount, "open gap")),
      ),
    ),
    graphPane(
      `Reads between ${byTeam ? "teams" : "DAGs"}`,
      "data flows along the arrows",
      ownersAround(pipeline, name, byTeam, sorted),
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

/**
 * @param {Pipeline} pipeline
 * @param {Crossing} link
 */
function readRow(pipeline, { read, verdict }) {
  const finding = !read.declared && pipeline.findingFor(read);
  const mark = pill(verdict, VERDICT_TONES.get(verdict));
  return [
    tableLink(read.relation),
    firstFew(read.writers, jobLink, 2),
    jobLink(read.job),
    finding ? h("a", { href: findingAddress(finding) }, mark) : mark,
  ];
}

/**
 * @param {Pipeline} pipeline
 * @param {string} name
 * @param {boolean} byTeam
 * @param {Crossing[]} links
 */
function ownersAround(pipeline, name, byTeam, links) {
  const sketch = new Sketch(pipeline);
  /**
   * @param {string} owner
   * @param {Tone} [tone]
   */
  const add = (owner, tone) => {
    const dag = !byTeam && pipeline.dags.get(owner);
    const details = byTeam
      ? { title: owner, shape: "team", href: teamAddress(owner) }
      : { title: dagName(owner), shape: dag ? "dag" : "dag ghost", href: dagAddress(owner) };
    return sketch.node(owner, { ...details, subtitle: dag ? scheduleOf(dag) : null, tone });
  };
  sketch.prefersAcross = true;
  add(name, "focus");
  const pairs = [...grouped(links, ({ from, to }) => JSON.stringify([from, to])).values()];
  /** @param {Crossing[]} same */
  const undeclared = (same) => same.filter(({ verdict }) => verdict === "undeclared").length;
  pairs.sort((first, second) => undeclared(second) - undeclared(first));
  sketch.addFirst(pairs, MOST_NEIGHBOURS, (same) => {
    const byVerdict = grouped(same, ({ verdict }) => verdict);
    sketch.edge(add(same[0].from), add(same[0].to), {
      label: [...byVerdict].map(([verdict, reads]) => `${formatNumber(reads.length)} ${verdict}`).join(", "),
      tone: VERDICT_TONES.get(same[0].verdict),
      isMissing: byVerdict.has("undeclared"),
    });
  });
  if (!links.length) sketch.note = `No known read joins it to another ${byTeam ? "team" : "DAG"}.`;
  return sketch;
}
