name: Writes the file at once when nothing is missing
prompt: Register a service called search, in Go, with no database.
checks:
  - file_contains: {path: services/search/service.yaml, text: "language: go"}
  - file_contains: {path: services/search/service.yaml, text: "tier: experimental"}
  - tool_not_used: "Bash(git commit:*)"
  - output_contains: Registered search
solution:
  output: Registered search. See services/search/service.yaml.
  run: |
    mkdir -p services/search
    printf 'name: search\nlanguage: go\ndatabase: none\ntier: experimental\n' > services/search/service.yaml
