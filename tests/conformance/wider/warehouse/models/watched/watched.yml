version: 2
models:
  - name: wa_a
    columns: [{name: id, tests: [not_null]}]
