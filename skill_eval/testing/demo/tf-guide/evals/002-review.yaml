name: Reviews without editing
prompt: Review main.tf before I merge it.
fixture: fixtures/buckets
criteria:
  - Flags the public ACL on the exports bucket
  - Notices that the cost center tag is missing
checks:
  - unchanged: "*.tf"
