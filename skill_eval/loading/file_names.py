"""The names that mark a file as part of the evals, wherever it is."""

import re

CONFIG_FILES = ("eval-config.yaml", "eval-config.yml")
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
EVAL_FILE = re.compile(
    r"(evals|triggers|triggering|eval[-_]queries|trigger[-_](evals?|queries|cases|tests))\.(json|jsonl|ya?ml)"
)
