- id: sweepgate-check
  name: sweepgate check
  description: Find mistakes in configs, launch scripts and the changelog.
  entry: sweepgate check --base-ref
  language: python
  pass_filenames: false
  always_run: true
