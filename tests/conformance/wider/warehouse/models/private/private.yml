version: 2
groups:
  - {name: people, owner: {name: People team}}
models:
  - name: salaries
    config: {group: people, access: private}
