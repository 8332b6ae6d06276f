version: 2
models:
  - name: orders
    columns:
      - name: id
        tests: [unique, not_null]
  - name: exchange_rates
    columns:
      - name: currency
        tests: [unique]
