{# Written by `lineage-guard dbt export`. Commit it, and do not edit it. #}
{% macro default__lineage_guard_snapshot() %}
{
"format_version": 1,
"project": "shop",
"incomplete": null,
"findings": [
  {"id": "c82cf1c641cb", "rule": "missing-dependency", "severity": "error", "job": "news:pick", "relation": "shop.raw.people", "via": [], "writers": ["load:people"], "timing": "same-tick", "message": "news:pick reads shop.raw.people, and nothing waits for it", "location": {"path": "dags/shop.py", "line": 25}, "chain": ["pick", "raw.people"], "nodes": [], "is_need": true},
  {"id": "737d2fe1365a", "rule": "missing-dependency", "severity": "error", "job": "models:build", "relation": "shop.raw.orders", "via": [], "writers": ["load:orders"], "timing": "same-tick", "message": "models:build reads shop.raw.orders, and nothing waits for it", "location": {"path": "dags/shop.py", "line": 22}, "chain": ["sales", "raw.orders"], "nodes": ["model.shop.sales"], "is_need": true},
  {"id": "b412d0db6302", "rule": "missing-dependency", "severity": "error", "job": "news:send", "relation": "shop.main.sales", "via": [], "writers": ["models:build"], "timing": "same-tick", "message": "news:send reads shop.main.sales, and nothing waits for it", "location": {"path": "dags/shop.py", "line": 26}, "chain": ["send", "main.sales"], "nodes": [], "is_need": true},
  {"id": "b11fe378c9de", "rule": "unknown-producer", "severity": "warning", "job": "news:send", "relation": "shop.ref.countries", "via": [], "writers": [], "timing": null, "message": "news:send reads shop.ref.countries, which no known job writes", "location": {"path": "dags/shop.py", "line": 26}, "chain": ["send", "ref.countries"], "nodes": [], "is_need": true}
],
"rejected_until": {
  "737d2fe1365a": "9999-12-31"
},
"baseline": {
  "737d2fe1365a": "error",
  "b11fe378c9de": "warning",
  "b412d0db6302": "error",
  "c82cf1c641cb": "error"
},
"hidden_refs": {},
"nodes": {
  "model.shop.sales": {"relation": "shop.main.sales", "code": "a3e5d7ed90", "shape": "table|shop.sales||", "parents": ["source.shop.raw.orders"], "team": "", "jobs": ["models:build"]},
  "source.shop.raw.orders": {"relation": "shop.raw.orders"}
},
"views": {},
"tables": {
  "shop.main.sales": "77847b2241",
  "shop.raw.orders": "ff2932c062"
},
"classes": {
  "77847b2241": {"writers": ["models:build"]},
  "ff2932c062": {"writers": ["load:orders"]}
},
"jobs": {
  "models:build": {"location": {"path": "dags/shop.py", "line": 22}, "verdicts": {"": {"ff2932c062": "3c91d3fba1"}}}
},
"verdicts": {
  "3c91d3fba1": {"rule": "missing-dependency", "severity": "error", "timing": "same-tick", "message": [" reads ", ", and nothing waits for it"]}
}
}
{% endmacro %}
