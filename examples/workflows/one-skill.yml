# Tests one skill on each pull request that touches it.
# To make this a required check, replace the paths filter with the input changed-only: true.
# Otherwise GitHub waits forever for the check on pull requests that skip it.
name: Skill evals

on:
  pull_request:
    paths: [skills/tf-guide/**]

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
          skill-path: skills/tf-guide
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          pass-threshold: 80
