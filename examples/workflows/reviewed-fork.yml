# Tests one commit of a fork's pull request. A maintainer starts it by hand.
# Read the commit first, because an eval suite is code and can read the API key.
name: Skill evals for a reviewed commit

on:
  workflow_dispatch:
    inputs:
      pr-number:
        description: The pull request's number
        required: true
      commit:
        description: The full SHA of the commit that you reviewed
        required: true

permissions: {}

jobs:
  evals:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - name: Accept only a commit, since a branch can move after the review
        env:
          COMMIT: ${{ inputs.commit }}
        run: '[[ "$COMMIT" =~ ^[0-9a-f]{40}$ ]]'
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ inputs.commit }}
      - uses: OWNER/skill-eval@v1
        with:
          skill-path: skills
          changed-only: true
          base-ref: auto
          pr-number: ${{ inputs.pr-number }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          max-cost: 5
          no-cache: true # Otherwise the fork's trials would be saved in the default branch's cache.
