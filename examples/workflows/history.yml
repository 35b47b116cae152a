# Records each run on main in the branch skill-eval-history, with a page that GitHub Pages can serve.
# Pull requests only read that history. Their comment marks a failing case that is flaky on main.
name: Skill evals

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

concurrency:
  # Each commit on main has its own group, so no run is cancelled and a drop can be traced to one commit.
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  record:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push to skill-eval-history
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/skill-eval@v1
        with:
          skill-path: skills
          trials: 4
          history-branch: skill-eval-history
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}

  review:
    if: github.event_name == 'pull_request'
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
          history-branch: skill-eval-history
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
