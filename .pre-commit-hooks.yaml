- id: lineage-guard
  name: lineage-guard
  description: Fails when a commit makes a job read a table that nothing waits for.
  entry: lineage-guard check
  args: [--base, HEAD]
  language: python
  pass_filenames: false
  # pre-commit does not count a deleted file as changed, so a pattern of files would miss a deleted loader.
  always_run: true
