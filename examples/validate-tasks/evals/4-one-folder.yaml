name: Checks one sub-folder only
prompt: Validate the tasks in tasks/api and no others. List the broken ones by id, and leave the sound ones out.
fixture: fixtures/broken
requires: [python3]
checks:
  - output_set: {pattern: 'T-\d+', equals: [T-2, T-3, T-4]}
  - unchanged: "**"
solution:
  output: T-2 has no title, T-3 has an invalid status, and T-4 is a duplicate id.
