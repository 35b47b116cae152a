"""Reads a case in skill-eval's own spelling. Other spellings are translated into it first."""
