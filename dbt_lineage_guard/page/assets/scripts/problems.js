// What the page says when there is no report to show.

import { codeBlock, emptyState, h, withCode } from "./dom.js";

/** @import { Answer } from "./host.js" */

/** @param {Answer} answer */
export function problemPage({ problem, message }) {
  const remake = [
    h("p", withCode("Run this in the folder that holds `lineage_guard.yml`, or your DAGs and dbt projects:")),
    codeBlock('lineage-guard report --out "$AIRFLOW_HOME/lineage_guard"'),
    h(
      "p",
      withCode(
        "The web server reads it from there, or from the path or object-store URL that `[lineage_guard] report` names in Airflow's configuration.",
      ),
    ),
    h("p", withCode("To keep it current, add a DAG with this task:")),
    codeBlock(
      'from lineage_guard_airflow.publishing import PublishReportOperator\n\nPublishReportOperator(task_id="publish", project="/path/to/repository")',
    ),
  ];
  const pages = {
    missing: () => emptyState("There is no report yet", ...remake),
    damaged: () => emptyState("The report is damaged", message, ...remake),
    unreadable: () =>
      emptyState(
        "The report cannot be read",
        message,
        h("p", withCode("Check `report` and `conn_id` under `[lineage_guard]` in Airflow's configuration.")),
      ),
    newer: () =>
      emptyState(
        "The report is newer than this plugin",
        message,
        "Upgrade dbt-lineage-guard on the web server and restart it, or make the report with the plugin's version.",
      ),
    login: () =>
      emptyState(
        "Log in to see the report",
        h("p", h("a", { href: "..", target: "_top" }, "Log in to Airflow"), ", and then open this page again."),
      ),
    server: () => emptyState("The report did not load", message, "Reload the page to try again."),
  };
  return h("main.problem", pages[problem]());
}
