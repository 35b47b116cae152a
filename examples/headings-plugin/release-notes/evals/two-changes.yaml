prompt: Write release notes. The export no longer crashes on empty tables, and there is now a dark mode.
checks:
  - has_headings: [Added, Fixed]
    in_order: true
solution: |
  ## Added
  - A dark mode.

  ## Fixed
  - The export no longer crashes on empty tables.
