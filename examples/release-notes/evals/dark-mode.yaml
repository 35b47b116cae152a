# The only case, so that `skill-eval coverage` has gaps to find. docs/coverage.md shows them.
prompt: Write the release notes for 2.1, which adds a dark mode.
allowed_tools: [Read]
checks:
  - output_contains: What is new
