- id: lineage-guard
  name: lineage-guard
  description: Fails when a commit makes a job read a table that nothing waits for.
  entry: lineage-guard check
  args: [--base, HEAD]
  language: python
  pass_filenames: false
  files: (\.(py|sql|sh|ya?ml|json)|\.airflowignore)$
