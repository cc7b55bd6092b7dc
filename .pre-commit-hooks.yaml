- id: opspec
  name: opspec
  description: Judge what this branch, with the staged changes, does to the ops and their tests.
  entry: opspec diff --staged --trust-waivers
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
