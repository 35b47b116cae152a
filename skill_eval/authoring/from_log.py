"""`init --from-log`: a regression case from a conversation that went wrong."""

import re
import shlex
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from skill_eval.agents import tool_rules
from skill_eval.agents.claude_code import conversation_log as claude_code_log
from skill_eval.agents.codex import conversation_log as codex_log
from skill_eval.agents.conversation_log import (
    WHERE_LOGS_ARE,
    CommandRun,
    ConversationLog,
    FileWrite,
    Turn,
    read_rows,
)
from skill_eval.authoring import complaints
from skill_eval.authoring.draft_review import TAG
from skill_eval.authoring.drafter import Drafter
from skill_eval.authoring.log_files import Fixture, learn_secrets, rebuild_files
from skill_eval.authoring.masking import Masker
from skill_eval.authoring.new_cases import (
    EDIT_WORKSPACE,
    READ_WORKSPACE,
    NewCase,
    RejectedCaseError,
    add_case,
    refuse_unwritable,
    write_schema,
)
from skill_eval.authoring.starters import MISSING_CRITERION
from skill_eval.english import join_names, pluralize
from skill_eval.errors import InputError, MissingCredentialsError, TrialError
from skill_eval.models.document import source
from skill_eval.models.skill import Skill
from skill_eval.reports.figures import dollars
from skill_eval.reports.text import start_of
from skill_eval.system import shell
from skill_eval.system.redaction import MASK

_SECONDS_A_TURN = 120
_TURNS_LISTED_AROUND = 5
_MOST_GRANTS = 20
_ABSOLUTE_PATH = re.compile(r"(?<![^\s\"'`(@])(?:~/|[A-Za-z]:\\|/(?=[\w.-]+/))[\w./\\-]*\w")


def read_log(path: Path) -> ConversationLog:
    """Raises `InputError`."""
    for row in read_rows(path, []):
        for reader in (claude_code_log, codex_log):
            if reader.recognizes(row):
                log: ConversationLog = reader.read_log(path)
                if not log.turns:
                    raise InputError(f"{source(path)}: nobody typed a request in this log. {WHERE_LOGS_ARE}")
                return log
    cause = "it holds no conversation of Claude Code or Codex" if path.stat().st_size else "it is empty"
    raise InputError(f"{source(path)}: {cause}. {WHERE_LOGS_ARE}")


def case_from_log(
    skill: Skill,
    path: Path,
    turn: int | None,
    drafter: Drafter | None,
    environ: Mapping[str, str],
    *,
    dry_run: bool,
) -> Iterator[str]:
    """`turn` is the one that went wrong. With no `drafter`, the criterion quotes the complaint."""
    assert skill.path
    refuse_unwritable(skill.path)
    log = read_log(path)
    number = complaints.find_bad_turn(log.turns) if turn is None else turn
    if not 1 <= number <= len(log.turns):
        raise InputError(
            f"--turn {number}: {source(path)} has {pluralize(len(log.turns), 'turn')}, counted from 1."
        )
    masker = Masker(environ, project=log.project)
    learn_secrets(log, masker)
    turns = log.turns[:number]
    said = [masker.mask_message(text) for text in _list_messages(turns)]
    if not turns[0].text:
        raise InputError(f"{source(path)}: the first request is only a picture, and a case's prompt is text.")
    fixture = rebuild_files(log, number, skill.path.as_posix(), masker)
    yield from _describe_turns(log.turns, number, masker.mask_message)

    criterion, model = MISSING_CRITERION, None
    following = log.turns[number : number + 1]
    if following and following[0].text and not complaints.is_thanks(following[0]):
        answer, complaint = map(masker.mask_message, (turns[-1].reply, following[0].text))
        criterion, model = yield from _word_criterion(said, answer, complaint, drafter, dry_run)
        yield f"Criterion: {start_of(criterion, 300)}"
    else:
        yield "No complaint follows that turn, so the criterion is a placeholder. Write your own."

    new = _build_case(said, turns, criterion, model, fixture, masker)
    yield from map(masker.mask_message, _describe_files(fixture, dry_run))
    yield from _warn(log, turns, said, skill)
    if dry_run:
        yield "Nothing was sent or written."
        return
    try:
        suite, case, renames = add_case(skill.path, new, environ)
    except RejectedCaseError as reason:
        raise InputError(f"{source(path)}: no case can be made of it, since {reason}.") from None
    yield f"Wrote {case.source.file}" + (
        f" and {source(case.workspace.fixture)}" if case.workspace.fixture else ""
    )
    yield from renames
    yield from new.describe_held_back()
    yield from write_schema(skill.path, case.folder)
    arguments = shlex.join([str(source(skill.path)), "--case", f"{suite.name}/{case.id}"])
    agent = "" if log.agent == suite.settings.agent else f" --agent {log.agent}"
    yield "Masking can miss a secret, so read all of it before you commit it."
    yield f"Next, see whether it fails: skill-eval run {arguments}{agent}"


def _list_messages(turns: Sequence[Turn]) -> list[str]:
    return [text for turn in turns for text in (turn.text, *turn.answers) if text.strip()]


def _describe_turns(turns: Sequence[Turn], number: int, mask: Callable[[str], str]) -> Iterator[str]:
    if len(turns) == 1:
        yield f'Took the only turn: "{start_of(mask(turns[0].text), 80)}"'
        return
    yield f"Took turn {number} of {len(turns)} as the one that went wrong. --turn N chooses another."
    for each, turn in enumerate(turns, 1):
        if abs(each - number) <= _TURNS_LISTED_AROUND:
            role = "prompt" if each == 1 else "fixed reply"
            if each > number:
                role = "complaint" if each == number + 1 and not complaints.is_thanks(turn) else "left out"
            yield f"{'>' if each == number else ' '} {each:>3}  {role:<11}  {start_of(mask(turn.text), 80)}"


def _word_criterion(
    said: Sequence[str], answer: str, complaint: str, drafter: Drafter | None, dry_run: bool
) -> Generator[str, None, tuple[str, str | None]]:
    """Returns the criterion, and the model that wrote it if one did."""
    if drafter:
        request = complaints.build_request("\n\n".join(said), answer, complaint, drafter.model)
        try:
            drafter.check_credentials()
            if dry_run:
                price = drafter.highest_price(request)
                cost = f", for at most about {dollars(price)}" if price else ""
                yield f"Would have {drafter.model} reword the criterion{cost}."
            else:
                yield f"Sending the request, the answer and the complaint, masked, to {drafter.model}."
                criterion = drafter.ask(request)
                yield f"{drafter.model} drafted the criterion{drafter.describe_cost()}."
                return criterion, drafter.model
        except MissingCredentialsError:
            yield "There is no key for a model, so the criterion quotes the complaint."
        except (InputError, TrialError) as error:
            yield f"{error} So the criterion quotes the complaint."
    return complaints.quote_complaint(complaint), None


def _build_case(
    said: Sequence[str],
    turns: Sequence[Turn],
    criterion: str,
    model: str | None,
    fixture: Fixture,
    masker: Masker,
) -> NewCase:
    fields: dict[str, Any] = {"tags": ["from-log", TAG] if model else ["from-log"], "prompt": said[0]}
    if len(said) > 1:
        fields["user"] = {"replies": list(said[1:]), "max_turns": len(said)}
        fields["timeout"] = _SECONDS_A_TURN * len(said)
    granted, held_back = _find_grants(turns, masker)
    fields |= {"criteria": [criterion], "allowed_tools": granted}
    author = f"Its criterion is model-written, by {model}. " if model else ""
    mark = f"Made from a conversation's log. {author}Review it, then remove this line."
    name = start_of(masker.mask_message(turns[-1].text) or said[0], 60)
    return NewCase(name, mark, fields, {"allowed_tools": held_back}, fixture.files)


def _find_grants(turns: Sequence[Turn], masker: Masker) -> tuple[list[str], list[str]]:
    """Those that stay inside the workspace, and those for the programs that the agent ran."""
    granted, programs = [READ_WORKSPACE], []
    for action in (action for turn in turns for action in turn.actions):
        if isinstance(action, FileWrite):
            granted.append(EDIT_WORKSPACE)
        elif isinstance(action, CommandRun):
            for words in shell.parse(masker.mask_message(action.command)).commands:
                if not tool_rules.is_read_only(words) and re.fullmatch(r"[\w./~-]+", words[0]):
                    programs.append(tool_rules.rule_for_command(" ".join(words[:2])).partition(", ")[0])
    scoped = [rule for rule in dict.fromkeys(programs) if rule.startswith("Bash(")]
    return list(dict.fromkeys(granted)), scoped[:_MOST_GRANTS]


def _describe_files(fixture: Fixture, dry_run: bool) -> Iterator[str]:
    verb = "Would copy" if dry_run else "Copied"
    yield f"{verb} {pluralize(len(fixture.files), 'file')} from the log{':' if fixture.files else '.'}"
    for name, remarks in fixture.remarks.items():
        yield f"  {name} ({'; '.join(remarks)})" if remarks else f"  {name}"
    for reason, names in fixture.left_out.items():
        yield f"Not copied ({reason}): {join_names(names)}"


def _warn(log: ConversationLog, turns: Sequence[Turn], said: Sequence[str], skill: Skill) -> Iterator[str]:
    """Where the case may not replay what happened."""
    yield from log.notes
    text = "\n".join(said)
    if secrets := text.count(MASK):
        yield f"Masked {pluralize(secrets, 'secret')} in what was typed."
    if images := sum(turn.images for turn in turns):
        yield f"Left out {pluralize(images, 'pasted picture')}. Save what the case needs in its fixture, and name it."
    if outside := _ABSOLUTE_PATH.findall(text):
        yield f"A trial will not have what the request names outside the project: {join_names(dict.fromkeys(outside))}"
    names = {skill.name, skill.alias}
    commands = [found[1] for each in said if (found := re.match(r"/([\w:-]+)(?:\s|$)", each))]
    if others := [f"/{name}" for name in commands if name.rpartition(":")[2] not in names]:
        yield f"A trial has only the agent's own commands and this skill, so it may lack {join_names(others)}."
    if not any(name in names for turn in turns for name in turn.skills):
        yield f"The agent had not loaded {skill.name} by then. The case expects it to; if not, set expect_skill."
