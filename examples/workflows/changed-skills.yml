# Tests the skills that a pull request touches, and compares each with its version on the base branch.
# It also runs on main, so that later pull requests can reuse those trials as their base.
name: Skill evals

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  evals:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/skill-eval@v1
        with:
          skill-path: skills
          changed-only: true
          base-ref: auto
          trials: 4
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
