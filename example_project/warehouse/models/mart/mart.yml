version: 2
models:
  - name: orders
    columns:
      - name: id
        tests: [unique, not_null]
