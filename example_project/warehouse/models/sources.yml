version: 2
sources:
  - name: landing
    schema: main
    tables: [{name: stg_orders}]
  - name: crm
    tables:
      - name: customers
        columns:
          - name: id
            tests: [unique]
  - name: vendor
    tables: [{name: rates}]
