"""One case, as a file spells it: flat, with the fields of all its sections side by side."""

from typing import Annotated, Any, Literal

from pydantic import Field

from skill_eval.loading.native.assertions import Assertions, read_assertions
from skill_eval.loading.native.context import ParseContext
from skill_eval.loading.native.variants import read_variants
from skill_eval.loading.skill import read_skill
from skill_eval.models.agent_config import AgentConfig
from skill_eval.models.case import Case, Policy
from skill_eval.models.document import Node
from skill_eval.models.file_fields import (
    AlsoWritten,
    Between,
    Choice,
    Labels,
    Many,
    Prompt,
    Unparsed,
    Words,
    expect,
)
from skill_eval.models.file_model import InFile
from skill_eval.models.spelling import nearest
from skill_eval.models.user import SimulatedUser
from skill_eval.models.workspace_config import WorkspaceConfig

NOTHING_TO_GRADE = "the case has nothing to grade. Add criteria or checks, or state expect_skill."

_SHARED = {"user"}.union(*(section.model_fields for section in Case.sections.values()))

ExpectSkill = Annotated[bool | Choice[Literal["any"]], expect("true or false")]


class CaseEntry(Policy, WorkspaceConfig, AgentConfig, Assertions):
    """A case is one prompt, with what should be true of the result."""

    ignored = ("notes", "skill")

    id: Words | None = Field(
        None,
        description="Identify the case by this text, which is unique in the suite. The default is the file's name "
        "without its extension.",
    )
    name: Words | None = Field(None, description="Show this name for the case in reports.")
    prompt: Annotated[Prompt, InFile.OR_FILE] = Field(
        "",
        description="Send this text to the agent, as a user would type it.",
        examples=["I need the same bucket in three regions. How should I write it?"],
    )
    category: Words | None = Field(None, description="Group the case under this heading in reports.")
    tags: Labels = Field(
        (), description="Give the case these tags, which `--tag` selects.", examples=[["smoke", "terraform"]]
    )
    expect_skill: ExpectSkill = Field(
        True,
        description="Say whether the skill should trigger: `true`, `false`, or `any` to accept both. A case that "
        "states it needs no other assertion.",
        examples=[True],
    )
    trials: Annotated[int, Between(1, 1000)] | None = Field(None, description="Run the case this many times.")
    user: Annotated[SimulatedUser, AlsoWritten({"type": "array"})] | None = Field(
        None,
        description="Answer the agent as this user, so that the case is a conversation.",
        examples=[
            {
                "replies": ["Python"],
                "persona": "You are a backend developer, and your service keeps its data in Postgres.",
                "max_turns": 5,
                "done_when": ["is registered", {"pattern": "PR #\\d+"}],
            }
        ],
    )
    user_replies: Many[Words] = Field(
        (), description="Answer the agent with these fixed replies. This is short for `replies` under `user`."
    )
    variants: Unparsed | None = Field(
        None,
        description="Use these variants for this case, in place of the suite's variants of the same names. Each "
        "can have its own `criteria` and `checks`.",
    )


def read_case(node: Node, default_id: str, context: ParseContext) -> Case:
    """Never raises: what is wrong is in the case's own problems."""
    context.case = node
    log = context.log
    entry = CaseEntry.parse(node, log, context) or CaseEntry()
    _check_prompt(node, context)
    if files := node.get("files"):
        log.warn_if_cut(files)

    fields = _shared_fields(entry)
    fields["assertions"] = read_assertions(entry, context)
    fields["id"] = entry.id or default_id
    fields["name"] = entry.name or fields["id"]
    fields["tags"] = tuple(dict.fromkeys(entry.tags))
    fields["expect_skill"] = None if entry.expect_skill == "any" else entry.expect_skill
    if entry.grading and entry.grading.pass_threshold is not None:
        fields["pass_threshold"] = entry.grading.pass_threshold
    if entry.user_replies:
        fields["user"] = (entry.user or SimulatedUser()).model_copy(update={"replies": entry.user_replies})
    if entry.variants:
        with log.catching():
            skill = read_skill(context.skill) if context.skill else None
            fields["variants"] = read_variants(entry.variants, skill, context)
    case = Case(source=node.source, prompt=entry.prompt, category=entry.category, **fields)

    tests_trigger = "expect_skill" in entry.model_fields_set and case.expect_skill is not None
    if not (log.has_errors or tests_trigger or any(each.weight for each in case.all_assertions)):
        log.error(node, NOTHING_TO_GRADE)
    return case.model_copy(update={"problems": log.problems}) if log.problems else case


def _shared_fields(entry: CaseEntry) -> dict[str, Any]:
    """Those that a `Case` takes as they are."""
    return {name: value for name, value in entry.stated().items() if name in _SHARED}


def _check_prompt(node: Node, context: ParseContext) -> None:
    prompt, prompt_file = node.get("prompt"), node.get("prompt_file")
    if prompt and prompt_file:
        context.log.error(prompt_file, 'a case takes "prompt" or "prompt_file", not both. Remove one.')
    elif prompt:
        context.log.warn_if_cut(prompt)
    elif not prompt_file and isinstance(node.value, dict) and not _has_typo_of_prompt(node):
        context.log.error(node, '"prompt" is missing. Add it.')


def _has_typo_of_prompt(node: Node) -> bool:
    """Which is reported already."""
    return any(not CaseEntry.field_for(key) and nearest(key, ["prompt"]) for key in node.mapping)
