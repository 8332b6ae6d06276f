selectors:
  - name: first_two
    definition:
      union: [{method: fqn, value: ch_b, parents: true}]
