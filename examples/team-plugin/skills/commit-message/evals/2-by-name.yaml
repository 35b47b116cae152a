prompt: /team:commit-message I renamed some private variables.
checks:
  - output_matches: "(?m)^chore: "
