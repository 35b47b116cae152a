"""The GitHub Action: its inputs and outputs, the pull request comment, and annotations."""
