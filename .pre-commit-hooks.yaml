- id: veri
  name: veri check
  description: Holds a commit, or a push, to the tests and the veri.toml that it started from.
  # A script that uses the veri on PATH, since pre-commit would otherwise build one from source.
  language: script
  entry: scripts/pull-requests/pre-commit
  pass_filenames: false
  # pre-commit lists no deleted file, and a commit that only deletes a test must be checked too.
  always_run: true
  require_serial: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
