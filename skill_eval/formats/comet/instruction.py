"""A task's `instruction.md`: the prompt, with variables to fill in."""

import re
import string
import uuid
from collections.abc import Mapping
from pathlib import Path

from skill_eval.loading.documents.text import read_text
from skill_eval.models.document import input_error

_FIX = "Define it under [setup.template_vars], or double a brace that is meant literally: {{ and }}."


def make_run_id(task: str) -> str:
    """It is the same in every run, or no attempt could ever be reused."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, task))


def read_instruction(path: Path, variables: Mapping[str, str]) -> str:
    text = read_text(path)
    if not text.strip():
        raise input_error(path, None, "the file is empty. Write the task's prompt in it.")
    try:
        # Names are checked first, since `format` would also reach into attributes.
        for _, name, spec, _ in string.Formatter().parse(text):
            if name is None:
                continue
            if name not in variables or "{" in (spec or ""):
                shown = " ".join(name.split())[:40]
                raise input_error(path, _find_line(name, text), f'"{{{shown}}}" is not a variable. {_FIX}')
        return text.format_map(variables).strip()
    except (ValueError, KeyError) as error:
        raise input_error(path, None, f"its braces cannot be read ({error}). {_FIX}") from None


def _find_line(variable: str, text: str) -> int | None:
    found = re.search(rf"(?<!{{){{{re.escape(variable)}", text)
    return text.count("\n", 0, found.start()) + 1 if found else None
