"""`evals.json`, trigger sets and their many dialects, translated into the native spelling of a case.

A YAML case may use the same spellings. Only the defaults differ, and they go by the file's suffix.
"""

from skill_eval.formats.evals_json.case import read_case

__all__ = ["read_case"]
