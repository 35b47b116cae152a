# Publishing the release v1.2.3 moves the tag v1 to it.
name: Release

on:
  release:
    types: [released]

permissions: {}

concurrency: release

jobs:
  move-major-tag:
    runs-on: ubuntu-latest
    permissions:
      contents: write # to move the tag
    steps:
      - name: Move the major tag
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
        run: |
          if [[ ! "$TAG" =~ ^(v[0-9]+)\.[0-9]+\.[0-9]+$ ]]; then
            echo "The release's tag must look like v1.2.3." >&2
            exit 1
          fi
          major="${BASH_REMATCH[1]}"
          git="repos/$GITHUB_REPOSITORY/git"
          if gh api --silent "$git/ref/tags/$major"; then
            gh api --silent --method PATCH "$git/refs/tags/$major" -f sha="$GITHUB_SHA" -F force=true
          else
            gh api --silent "$git/refs" -f ref="refs/tags/$major" -f sha="$GITHUB_SHA"
          fi
