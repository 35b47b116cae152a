"""`coverage`: which files and rules of a skill its evals reach, and which sections change the score."""
