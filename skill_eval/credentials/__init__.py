"""Finds the login that the user's own Claude Code would use, and passes it to a trial."""
