"""Files written beside the evals, for an author to commit."""
