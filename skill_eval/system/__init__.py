"""Plumbing that knows nothing of evals: processes, files, text, globs, the shell, secrets and git."""
