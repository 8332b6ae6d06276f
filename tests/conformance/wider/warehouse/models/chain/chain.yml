version: 2
models:
  - name: ch_a
    columns: [{name: id, tests: [not_null]}]
