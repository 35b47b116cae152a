"""How Claude is paid for: the login that the user's own Claude Code would use."""
