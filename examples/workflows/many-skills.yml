# Tests every skill under skills/ in one step, and posts one comment.
name: Skill evals

on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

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
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          max-cost: 10
