# Splits the cases over four machines, and then merges their results into one comment.
# Make verdict the required check, because a shard passes whatever its cases scored.
name: Skill evals

on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  shard:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1/4, 2/4, 3/4, 4/4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/skill-eval@v1
        with:
          skill-path: skills
          shard: ${{ matrix.shard }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}

  verdict:
    needs: shard
    if: ${{ !cancelled() }} # Run even if a shard failed, because GitHub counts a skipped job as a pass.
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write # for the comment
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: skill-eval-skills-shard-*
          path: shards
      - uses: OWNER/skill-eval@v1
        with:
          skill-path: skills
          merge: shards
