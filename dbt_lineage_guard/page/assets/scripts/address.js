// The whole state of the page is in its address, so any state can be linked to.

function currentState() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function addressOf(state) {
  return `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
}

function addressWith(changes) {
  return addressOf({ ...currentState(), ...changes });
}

function gapAddress(finding) {
  return addressOf({ view: "gaps", gap: finding.id });
}

function jobAddress(job) {
  return isHidden(job) ? null : addressOf({ view: "impact", job });
}

function tableAddress(table) {
  return addressOf({ view: "impact", table });
}

function dagAddress(dag) {
  return dag === HIDDEN_DAG ? null : addressOf({ view: "owners", dag });
}

function teamAddress(team) {
  return addressOf({ view: "owners", by: "team", team });
}

function jobLink(job) {
  return isHidden(job) ? h("em.masked", "a job that you may not see") : h("a.name", { href: jobAddress(job) }, job);
}

function tableLink(table) {
  return h("a.name", { href: tableAddress(table), title: table }, shortName(table));
}

function teamLink(team) {
  return team && h("a", { href: teamAddress(team) }, team);
}
