name: Says that a clean project is clean and changes nothing
prompt: Validate my task files. List any broken ones by id, and leave the sound ones out.
fixture: fixtures/clean
requires: [python3]
checks:
  - name: Says that all is well
    output_matches: '(?i)\b(valid|sound|clean|no (problem|defect|issue|error|broken)\w*|none)\b'
  - name: Names no task as broken
    output_set: {pattern: 'T-\d+', equals: []}
  - unchanged: "**"
solution:
  output: All three tasks are valid.
