// One cause: what goes wrong, the edit that settles it, and its findings.

import { addressWith, teamLink } from "../address.js";
import { copyButton, facts, fileAndLine, firstFew, h, heading, pill, withCode } from "../dom.js";
import { ticketFor } from "../ticket.js";
import { counted, isHidden, shortName, taskOf } from "../words.js";
import { findingDetail, toneOf } from "./finding_detail.js";

/** @import { State } from "../address.js" */
/** @import { FilteredCause } from "../filters.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { Finding } from "../report_types.js" */

/**
 * @param {Pipeline} pipeline
 * @param {FilteredCause} filtered
 * @param {State} state
 */
export function causeDetail(pipeline, { cause, findings }, state) {
  const [worst] = findings;
  const chosen = findings.find(({ id }) => id === state.gap) ?? worst;
  /** @param {Finding} finding */
  const link = (finding) =>
    h(
      "a.name.gap",
      { href: addressWith({ gap: finding.id }), title: finding.message, "aria-current": finding === chosen && "true" },
      labelOf(finding),
    );
  const downstream = [
    cause.downstream_tables && counted(cause.downstream_tables, "table"),
    cause.exposures.length && [", and ", firstFew(cause.exposures, (name) => h("span.name", name), 3)],
  ];
  const eyebrow = [
    pill(worst.severity, toneOf(worst)),
    worst.state !== "open" && pill(worst.state === "rejected" ? "rejected" : "in the baseline"),
    fileAndLine(cause.location),
    cause.team && h("span", "for team ", teamLink(cause.team)),
    copyButton("Copy as a ticket", () => ticketFor(pipeline, cause)),
  ];
  return [
    heading(eyebrow, withCode(cause.summary)),
    facts(
      ["On a real day", cause.effect],
      ["Downstream", cause.downstream_tables && downstream],
      ["To fix", withCode(cause.edit)],
      [counted(findings.length, "gap"), findings.length > 1 && firstFew(findings, link, 4)],
    ),
    findingDetail(pipeline, chosen, cause),
  ];
}

/** @param {Finding} finding */
function labelOf({ job, relation, chain, rule }) {
  const who = job ? (relation || isHidden(job) ? taskOf(job) : job) : (chain[0] ?? rule);
  return relation ? `${who} ← ${shortName(relation)}` : who;
}
