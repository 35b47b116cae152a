prompt: Write the changelog entry for 3.0.0. The XML feed is gone.
checks:
  - output_contains: "### Removed"
  - output_not_contains: "### New"
