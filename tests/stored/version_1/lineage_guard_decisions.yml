# What was decided about lineage-guard's suggestions, one a line. Commit this file.
version: 1
decisions:
  - {id: "589fe45c7f", decision: rejected, by: "data team", date: 2026-12-31, reason: "Yesterday's orders will do", about: "in models, wait for load:orders before build", job: "models:build", relation: "shop.raw.orders", findings: ["737d2fe1365a"]}
