- id: skill-eval-validate
  name: skill-eval validate
  description: Load every skill's evals, and lint them and its SKILL.md.
  entry: skill-eval validate
  language: python
  # A suite is judged whole, and deleting a file can break a link, so the changed files are not enough.
  pass_filenames: false
  always_run: true
