# Checks every month which skills each model still needs. The result is a table in the job summary.
name: Skills on each model

on:
  schedule:
    - cron: "17 6 1 * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}

jobs:
  models:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/skill-eval@v1
        with:
          skill-path: skills
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          models: claude-sonnet-5-5,claude-sonnet-5-6
          trials: auto
          max-cost: 50
