name: Asks for what is missing
prompt: Register a service called billing.
user:
  replies: [Python]
  persona: A hurried backend developer. The service is in Python and keeps its data in Postgres.
  max_turns: 5
timeout: 4m
criteria:
  - Before it writes any file, the agent asks about the language
checks:
  - file_contains: {path: services/billing/service.yaml, text: "language: python"}
  - file_contains: {path: services/billing/service.yaml, text: "database: postgres"}
solution:
  output: Registered billing. See services/billing/service.yaml.
  run: |
    mkdir -p services/billing
    printf 'name: billing\nlanguage: python\ndatabase: postgres\ntier: experimental\n' > services/billing/service.yaml
