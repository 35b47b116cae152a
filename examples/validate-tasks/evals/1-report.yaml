name: Reports all five defects, invents none and changes nothing
prompt: >
  Check the task files in this project. Give one line for each defect, with the id of the task
  and what is wrong. Leave the sound tasks out.
fixture: fixtures/broken
requires: [python3]
checks:
  # One digit, so that quoting the dangling T-42 is neither needed nor counted against the answer.
  - output_set: {pattern: '\bT-\d\b', equals: [T-2, T-3, T-4, T-5, T-6, T-7]}
  - name: Reports the missing title
    output_matches: '(?i)T-2\b.*title|title.*T-2\b'
  - name: Reports the invalid status
    output_matches: '(?i)T-3\b.*status|status.*T-3\b'
  - name: Reports the duplicate id
    output_matches: '(?i)T-4\b.*duplicate|duplicate.*T-4\b'
  - name: Reports the cycle
    output_matches: '(?i)T-[56]\b.*(cycle|circular)|(cycle|circular).*T-[56]\b'
  - name: Reports the dangling dependency
    output_matches: 'T-7\b.*T-42|T-42.*T-7\b'
  - unchanged: "**"
solution:
  output: |
    - T-2 has no title.
    - T-3 has the invalid status "finished".
    - T-4 is a duplicate id: orders.md and dark-mode.md both use it.
    - T-5 and T-6 form a dependency cycle.
    - T-7 depends on T-42, which does not exist.
