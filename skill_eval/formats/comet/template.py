"""Fills in the variables of `instruction.md`."""

import re
import string
import uuid
from collections.abc import Mapping
from pathlib import Path

from skill_eval.formats.comet.rubric import words
from skill_eval.loading.reading import Fields, read, read_text
from skill_eval.models.document import input_error

_MEND = "Define it under [setup.template_vars], or double a brace that is meant literally: {{ and }}."


def run_id(task: str) -> str:
    """The same in every run, or no attempt could ever be reused."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, task))


def read_variables(config: Fields, task: str) -> dict[str, str]:
    setup, template = config.section("setup"), config.section("template")
    own = setup.get("template_vars", read.named(read.text)) or {}
    variables = {name: value.replace("{run_id}", run_id(task)) for name, value in own.items()}
    variables.setdefault("run_id", run_id(task))
    for name in template.get("required", words) or ():
        if name not in variables:
            message = f'the variable "{name}" is required. Define it under [setup.template_vars].'
            config.log.error(template.at("required") or template.node, message)
    setup.skip("data")  # Comet reads it and does nothing with it.
    setup.finish()
    template.finish()
    return variables


def read_instruction(path: Path, variables: Mapping[str, str]) -> str:
    text = read_text(path)
    if not text.strip():
        raise input_error(path, None, "the file is empty. Write the task's prompt in it.")
    try:
        # Names are checked first, since `format` would also reach into attributes.
        for _, name, spec, _ in string.Formatter().parse(text):
            if name is not None and (name not in variables or "{" in (spec or "")):
                shown = " ".join(name.split())[:40]
                raise input_error(path, _line_of(name, text), f'"{{{shown}}}" is not a variable. {_MEND}')
        return text.format_map(variables).strip()
    except (ValueError, KeyError) as error:
        raise input_error(path, None, f"its braces cannot be read ({error}). {_MEND}") from None


def _line_of(name: str, text: str) -> int | None:
    found = re.search(rf"(?<!{{){{{re.escape(name)}", text)
    return text.count("\n", 0, found.start()) + 1 if found else None
