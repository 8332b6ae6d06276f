version: 2
models:
  - name: ga_a
    columns: [{name: id, tests: [not_null]}]
