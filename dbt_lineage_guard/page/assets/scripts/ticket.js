// A cause in Markdown, to paste into an issue tracker.

import { distinct } from "./collections.js";
import { shareableAddress } from "./host.js";
import { counted, ended, formatNumber } from "./words.js";

/** @import { Pipeline } from "./pipeline.js" */
/** @import { Cause, Finding, Fix, SourceLocation } from "./report_types.js" */

const MOST_FINDINGS = 20;
const MOST_FIXES = 3;

/**
 * Names stay text: they make no markup and mention nobody. An underscore inside a word is harmless.
 * @param {string} text
 */
function escaped(text) {
  return text
    .replace(/\s+/g, " ")
    .replace(/[\\`*[\]<>&|~#$]|\b_+|_+\b/g, (marks) => marks.replace(/./g, "\\$&"))
    .replaceAll("@", "@\u200b");
}

/** @param {SourceLocation} location */
function place(location) {
  return location?.path && escaped(`${location.path}:${location.line}`);
}

/** @param {Finding} finding */
function findingLine({ message, read_location: read, location, record }) {
  const stale = record?.stale_count && `stale in ${formatNumber(record.stale_count)} of ${counted(record.runs, "run")}`;
  const notes = [place(read ?? location), stale].filter(Boolean).join("; ");
  return `- ${escaped(message)}${notes && ` (${notes})`}`;
}

/** @param {Fix} fix */
function fixText({ summary, code }) {
  const longest = Math.max(2, ...(code?.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longest + 1);
  return [escaped(ended(summary)), code && `${fence}\n${code.trimEnd()}\n${fence}`];
}

/**
 * @param {Pipeline} pipeline
 * @param {Cause} cause
 */
export function ticketFor(pipeline, cause) {
  const findings = cause.findings.map((id) => pipeline.findings.get(id));
  const fixes = distinct(findings.map(({ fix }) => pipeline.fixes.get(fix))).filter(({ kind }) => kind !== "advice");
  const downstream = [cause.downstream_tables && counted(cause.downstream_tables, "table"), ...cause.exposures];
  const facts = [
    ["Severity", findings[0].severity],
    ["Team", cause.team && escaped(cause.team)],
    ["Where", place(cause.location)],
    ["On a real day", cause.effect && escaped(cause.effect)],
    ["Downstream", escaped(downstream.filter(Boolean).join(", "))],
  ];
  const rest = findings.length - MOST_FINDINGS;
  const blocks = [
    `## ${escaped(cause.summary)}`,
    facts
      .filter(([, value]) => value)
      .map(([name, value]) => `- **${name}:** ${value}`)
      .join("\n"),
    `### ${counted(findings.length, "gap")}`,
    findings.slice(0, MOST_FINDINGS).map(findingLine).join("\n") +
      (rest > 0 ? `\n- and ${formatNumber(rest)} more` : ""),
    "### To fix",
    escaped(cause.edit),
    ...fixes.slice(0, MOST_FIXES).flatMap(fixText),
    !cause.id.startsWith("hidden-") && `\`lineage-guard explain ${cause.id}\` says more.`,
    // The address of a file would be of no use to others.
    location.protocol !== "file:" && `<${shareableAddress()}>`,
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}
