"""A skill's own evals: YAML cases, `evals.json`, trigger sets, and the dialects of each."""

from skill_eval.loading.native.layout import find

__all__ = ["find"]
