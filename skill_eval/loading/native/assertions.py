"""A case's criteria and checks."""

import json
import re
from typing import Annotated

from pydantic import Field, WithJsonSchema

from skill_eval.loading.native.checks import check_name, read_checks
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.assertion import ABOUT_SKILL, Assertion, Criterion
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import SCALAR, Share, Unparsed
from skill_eval.models.file_model import FileModel
from skill_eval.models.located import from_file

_STATEMENT_KEYS = ("text", "description", "pass_if", "fail_if")
_LABEL = re.compile(r"[A-Z]{1,2}\d+( \(\w+\))?")


def as_prose(node: Node) -> str:
    """Any value as text for the judge: a list as lines, and other data as JSON."""
    if node.is_scalar:
        return node.text.strip()
    if all(entry.is_scalar for entry in node.entries):
        return "\n".join(node.texts)
    return json.dumps(node.data(), ensure_ascii=False)


UnparsedText = Annotated[Unparsed, SCALAR]
"""A text whose line a warning may need."""


class CriterionEntry(Assertion):
    """A criterion is a sentence for the judge. To give it options, write it as a mapping."""

    unknown_keys = "warning"
    spellings = {}

    text: UnparsedText | None = Field(None, description="Have the judge grade this statement.")
    description: UnparsedText | None = Field(
        None, description="Give the statement here in place of `text`, or add detail to `text`."
    )
    pass_if: UnparsedText | None = Field(None, description="Tell the judge what makes the criterion pass.")
    fail_if: UnparsedText | None = Field(None, description="Tell the judge what makes the criterion fail.")
    scaled: bool = Field(
        False, description="Have the judge give a score from 0 to 1, and not only a pass or a failure."
    )
    negate: bool = Field(False, description="Pass when the statement does not hold.")
    context: Annotated[str, from_file(as_prose), WithJsonSchema({})] | None = Field(
        None, description="Tell the judge what a good answer is, or where to look."
    )
    judge_model: UnparsedText | None = Field(None, description="Grade this criterion with this model.")
    about_skill: bool | None = Field(None, description=ABOUT_SKILL)


class Grading(FileModel):
    """`grading` is another place for a case's criteria and its pass threshold."""

    spellings = {"criteria": "rubric", "threshold": "pass_threshold"}

    rubric: Unparsed | None = Field(
        None, description="Have the judge grade these statements, in addition to `criteria`."
    )
    pass_threshold: Share | None = Field(None, description="Use this share as the case's `pass_threshold`.")


class Assertions(FileModel):
    """Assertions say what should be true of a trial. A case needs at least one, unless it states `expect_skill`."""

    criteria: Unparsed | None = Field(
        None,
        description="Have the judge grade each of these statements.",
        examples=[
            [
                "Stays under 200 words",
                {
                    "description": "Names the risk",
                    "pass_if": "Says that count renumbers resources",
                    "weight": 2,
                },
            ]
        ],
    )
    checks: Unparsed | None = Field(
        None,
        description="Test the trial with these checks, which ask no model.",
        examples=[[{"file_contains": {"path": "main.tf", "text": "for_each"}}]],
    )
    grading: Grading | None = Field(
        None,
        description="Give criteria and a pass threshold together.",
        examples=[
            {
                "rubric": ["Recommends for_each", "Gives an example", "Stays under 200 words"],
                "pass_threshold": "66%",
            }
        ],
    )
    expected_output: Unparsed | None = Field(
        None,
        description="Show the judge this reference answer. If the case has no criteria, it is graded as the "
        "criterion.",
        examples=["One aws_s3_bucket resource, with for_each over the regions"],
    )
    judge_model: UnparsedText | None = Field(
        None, description="Grade the case's criteria with this model, if the judge's provider serves it."
    )


def read_assertions(fields: Assertions, context: ParseContext) -> tuple[Assertion, ...]:
    listed = read_list(_entries(fields.criteria), context, takes_sentences=True)
    if fields.grading:
        labels = {each.label for each in listed}
        rubric = read_list(_entries(fields.grading.rubric), context, takes_sentences=True)
        listed += [each for each in rubric if each.label not in labels]

    reference = as_prose(fields.expected_output) if fields.expected_output else ""
    if fields.expected_output and reference and not listed:
        listed, reference = [Criterion(text=reference, line=fields.expected_output.line)], ""
    model = _read_judge_model(fields.judge_model, context.log)
    listed = [_with_defaults(each, reference, model) for each in listed]
    return (*listed, *read_list(_entries(fields.checks), context, takes_sentences=False))


def _entries(node: Node | None) -> list[Node]:
    return node.entries if node else []


def is_sentence(entry: Node) -> bool:
    """`- Mentions: for_each` is a mapping to YAML, and a sentence to its author."""
    if entry.is_scalar:
        return True
    if entry.typed is None:
        return False
    (key,) = entry.mapping
    if key in ("text", "description", "pass_if", "judge"):
        return False
    return entry.key == "criteria" or not (key.islower() and check_name(key))


def read_list(entries: list[Node], context: ParseContext, takes_sentences: bool) -> list[Assertion]:
    assertions: list[Assertion] = []
    for entry in entries:
        with context.log.catching():
            if takes_sentences and is_sentence(entry):
                assertions.append(Criterion(text=_read_sentence(entry, context.log), line=entry.line))
            elif takes_sentences and not entry.mapping:
                raise entry.wrong("a sentence, in quotes if it starts with a bracket")
            elif _is_criterion(entry, takes_sentences):
                assertions += _read_criterion(entry, context.log)
            else:
                assertions += read_checks(entry, context)
    return assertions


def _is_criterion(entry: Node, takes_sentences: bool) -> bool:
    is_likely = takes_sentences or entry.get(*_STATEMENT_KEYS) is not None
    return is_likely and not any(
        check_name(key) for key in entry.mapping if not CriterionEntry.field_for(key)
    )


def _read_criterion(node: Node, log: Diagnostics) -> list[Criterion]:
    entry = CriterionEntry.parse(node, log)
    if entry is None:
        return []
    statement = read_statement(node, log)
    text = statement or entry.name
    if not text:
        raise node.error('the assertion has no statement to grade. Add a "description", or quote the line.')
    labels = entry.labels() | {"line": node.line}
    if entry.name and statement not in entry.name:
        # Reports show the name, which would hide the statement.
        labels.setdefault("id", labels.pop("name"))
    criterion = Criterion(
        text=f"This does not happen: {text}" if entry.negate else text,
        scaled=entry.scaled,
        context=entry.context,
        about_skill=entry.about_skill,
        judge_model=_read_judge_model(entry.judge_model, log),
        **labels,
    )
    return [criterion]


def read_statement(entry: Node, log: Diagnostics) -> str:
    """The parts of a criterion's statement as one text."""
    parts = {}
    for key in _STATEMENT_KEYS:
        node = entry.get(key)
        if node and node.text.strip():
            parts[key] = _read_sentence(node, log)
    statement = ": ".join(dict.fromkeys(parts[key] for key in ("text", "description") if key in parts))
    for key, lead in (("pass_if", "Passes if"), ("fail_if", "Fails if")):
        if key in parts:
            if statement and not statement.endswith((".", "?", "!")):
                statement += "."
            statement = f"{statement} {lead}: {parts[key]}".lstrip()
    return statement


def _read_sentence(node: Node, log: Diagnostics) -> str:
    log.warn_if_cut(node)
    if _LABEL.fullmatch(node.words):
        log.warn(
            node, f'"{node.words}" is a label, which a judge cannot grade. Write the statement it stands for.'
        )
    return node.words


def _read_judge_model(node: Node | None, log: Diagnostics) -> str | None:
    with log.catching():
        return node.words if node else None
    return None


def _with_defaults(assertion: Assertion, reference: str, model: str | None) -> Assertion:
    if not (isinstance(assertion, Criterion) and (reference or model)):
        return assertion
    context = "\n".join(filter(None, (assertion.context, reference))) or None
    return assertion.model_copy(update={"context": context, "judge_model": assertion.judge_model or model})
