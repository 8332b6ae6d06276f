// What was not understood, and why.

import { jobLink, tableLink } from "../address.js";
import { grouped } from "../collections.js";
import { card, fileAndLine, firstFew, h, heading, tableOf, tiles, withCode } from "../dom.js";
import { formatNumber, isHidden } from "../words.js";
import { notInTheReport, picker } from "./parts.js";

/** @import { State } from "../address.js" */
/** @import { Figure } from "../dom.js" */
/** @import { Pipeline } from "../pipeline.js" */
/** @import { FailedFile, Job } from "../report_types.js" */

/**
 * @param {Pipeline} pipeline
 * @param {State} state
 */
export function coverageView(pipeline, state) {
  const { coverage, warnings, is_masked: isMasked } = pipeline.report;
  const jobs = state.dag ? pipeline.jobsIn(state.dag) : pipeline.report.jobs.filter(({ id }) => !isHidden(id));
  /** @param {...Job["lineage"]} lineages */
  const count = (...lineages) => jobs.filter((job) => lineages.includes(job.lineage)).length;
  /** @type {[tone: string, words: string, jobCount: number][]} */
  const parts = [
    ["good", "understood", count("known", "none")],
    ["warning", "partly understood", count("partial")],
    ["error", "unknown", count("unknown")],
  ];
  const reasons = [...grouped(jobs, (job) => job.unknown)].sort(([, a], [, b]) => b.length - a.length);
  const models = pipeline.report.flows.filter((flow) => flow.is_partial && flow.kind !== "job");
  const dags = [["", "All"], ...[...pipeline.dags.keys()].map((dag) => [dag, dag])];
  const content = [
    heading(
      picker("DAG", "dag", dags, state.dag),
      "What was checked",
      h("p.quiet", "What is unknown was not checked, so a gap can hide there."),
    ),
    tiles(
      ...parts.map(
        ([tone, words, jobCount]) =>
          /** @type {Figure} */ ([`Jobs ${words}`, formatNumber(jobCount), jobCount ? tone : ""]),
      ),
      !isMasked && ["dbt models parsed", `${formatNumber(coverage.models_parsed)} of ${formatNumber(coverage.models)}`],
      coverage.models_built != null &&
        coverage.models > 0 && [
          "dbt models that a job builds",
          `${formatNumber(coverage.models_built)} of ${formatNumber(coverage.models)}`,
        ],
      !isMasked && ["Reads checked", formatNumber(coverage.reads_checked)],
      coverage.reads_unchecked > 0 && [
        "Reads behind a sensor with unknown dates",
        formatNumber(coverage.reads_unchecked),
        "warning",
      ],
      !isMasked && [
        "Files that failed to load",
        formatNumber(coverage.failed_files.length),
        coverage.failed_files.length ? "error" : "",
      ],
    ),
    h(
      "div.shares",
      parts.map(
        ([tone, words, jobCount]) => jobCount && h(`span.${tone}`, { title: words, style: { flexGrow: jobCount } }),
      ),
    ),
    state.dag && !pipeline.dags.has(state.dag) && notInTheReport(state.dag),
    coverage.nothing_to_check && h("p.caution", "Nothing was checked: ", withCode(coverage.nothing_to_check)),
    coverage.not_production?.map((why) => h("p.caution", "This is not production's pipeline. ", withCode(why))),
    coverage.has_hidden_failures &&
      h("p.caution", "Some DAG files failed to load. Someone who may read every DAG can see which."),
    coverage.failed_files.length &&
      card("Files that failed to load", tableOf(["File", "Cause", "What to do"], coverage.failed_files, failureRow)),
    reasons.length && unknownJobs(reasons),
    models.length &&
      card(
        "Models and views whose SQL was not fully understood",
        h(
          "p",
          firstFew(
            models.map((flow) => flow.writes[0]),
            tableLink,
            30,
          ),
        ),
      ),
    warnings.length &&
      card(
        "Warnings",
        warnings.map((warning) => h("p", withCode(warning))),
      ),
  ];
  return h("article.detail.alone", { tabindex: -1 }, content);
}

/** @param {FailedFile} failure */
function failureRow({ location, cause, hint }) {
  return [fileAndLine(location), cause, withCode(hint)];
}

/** @param {[string, Job[]][]} reasons */
function unknownJobs(reasons) {
  /** @param {[string, Job[]]} group */
  const row = ([reason, jobs]) => [
    withCode(reason),
    formatNumber(jobs.length),
    firstFew(
      jobs.map(({ id }) => id),
      jobLink,
      3,
    ),
  ];
  const advice =
    "Describe them under `operators`, `functions` or `jobs` in lineage_guard.yml, or add run records. `lineage-guard init` drafts the entries.";
  return card(
    "Why jobs are not fully understood",
    tableOf(["Reason", "Jobs", "Which"], reasons, row, { size: 25 }),
    h("p.quiet", withCode(advice)),
  );
}
