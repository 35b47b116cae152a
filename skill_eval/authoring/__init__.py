"""Help for the author of a skill: starter cases, lint and schemas."""
