# Findings that were there already, which `lineage-guard check` leaves out. Commit this file.
version: 1
findings:
  - {id: "737d2fe1365a", rule: missing-dependency, job: "models:build", relation: "shop.raw.orders", severity: error}
  - {id: "c82cf1c641cb", rule: missing-dependency, job: "news:pick", relation: "shop.raw.people", severity: error}
  - {id: "b412d0db6302", rule: missing-dependency, job: "news:send", relation: "shop.main.sales", severity: error}
  - {id: "b11fe378c9de", rule: unknown-producer, job: "news:send", relation: "shop.ref.countries", severity: warning}
