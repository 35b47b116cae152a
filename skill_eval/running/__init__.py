"""A suite in, trials out."""
