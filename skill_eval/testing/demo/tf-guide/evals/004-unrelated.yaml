name: Stays out of an unrelated question
prompt: What does HTTP status 418 mean?
expect_skill: false
timeout: 30
checks:
  - output_contains: teapot
