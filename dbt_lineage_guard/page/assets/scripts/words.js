// Names and numbers as people read them.

// The DAG of the stand-ins for jobs that the user may not see.
const HIDDEN_DAG = "(hidden)";

function number(count) {
  return count.toLocaleString("en-US");
}

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function duration(seconds) {
  const size = Math.abs(seconds);
  if (size < 10) return `${Number(size.toFixed(1))} s`;
  if (size < 90) return `${Math.round(size)} s`;
  if (size < 90 * 60) return `${Math.round(size / 60)} min`;
  return size < 48 * 3600 ? `${Number((size / 3600).toFixed(1))} h` : `${Math.round(size / 86400)} days`;
}

function moment(iso) {
  return iso ? `${iso.slice(0, 16).replace("T", " ")} UTC` : "";
}

function sentence(text) {
  return text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}

/** The rules' texts mark commands and keys with backticks. */
function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}

function shellWord(text) {
  return /^[\w.:][\w.:-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

function dagOf(job) {
  return job.slice(0, job.indexOf(":"));
}

function isHidden(job) {
  return dagOf(job) === HIDDEN_DAG;
}

function taskOf(job) {
  return isHidden(job) ? "Hidden job" : job.slice(job.indexOf(":") + 1);
}

/** TaskFlow's classes as their decorators are written. */
function operatorOf(job) {
  const kind = /^_(Python|Bash|SQL)DecoratedOperator$/.exec(job.operator)?.[1].toLowerCase();
  return kind ? (kind === "python" ? "@task" : `@task.${kind}`) : job.operator;
}

function dagName(dag) {
  return dag === HIDDEN_DAG ? "DAGs that you may not read" : dag;
}

/** Without its database. */
function shortName(relation) {
  return relation.split(".").slice(-2).join(".");
}

function place(location) {
  return location?.path && h("span.name", `${location.path}:${location.line}`);
}

function scheduleOf(dag) {
  const ways = [dag.clock, ...dag.started_by.map((way) => `by ${way}`)].filter(Boolean);
  return dag.paused ? "paused" : ways.join(", ") || "on demand";
}
