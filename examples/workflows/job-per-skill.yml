# Gives each skill that has evals its own job, check and comment. Replace OWNER in both places.
name: Skill evals

on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  find:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      matrix: ${{ steps.list.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: list
        run: |
          matrix=$(pipx run --spec "git+$GITHUB_SERVER_URL/OWNER/skill-eval@v1" skill-eval list skills --matrix)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  evals:
    needs: find
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.find.outputs.matrix) }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/skill-eval@v1
        with:
          skill-name: ${{ matrix.skill-name }}
          skill-path: ${{ matrix.skill-path }}
          changed-only: true
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
