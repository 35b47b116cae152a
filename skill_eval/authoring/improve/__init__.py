"""`improve`: searches for a better `SKILL.md` on half of the cases, and tests the winner on the other half.

`split`, `allocation`, `search` and `confirmation` are pure, so that `make simulate` can drive them.
"""
