prompt: |
  Write the release notes for 2.4.0.
  - Reports can be exported as CSV
  - Login no longer hangs on a wrong password
  - Upgraded the linter
checks:
  - output_matches: '## 2\.4\.0 \(\d{4}-\d\d-\d\d\)'
  - output_contains: ["### New", "### Repaired"]
  - output_not_contains: linter
