"""SkillCI's `task.json`. The tasks in a folder and in its sub-folders make one suite."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from skill_eval.checks.base import Check
from skill_eval.checks.command import Command
from skill_eval.checks.files import FileContains, FileExists
from skill_eval.checks.output import AgentExitsOk
from skill_eval.errors import InputError
from skill_eval.formats.skillci.net_gain import NetGain
from skill_eval.loading.format import Context, Folder, Found, unreadable
from skill_eval.loading.reading import Diagnostics, Fields, fixture, mentions, read, read_tree, workspace_path
from skill_eval.models.assertion import Criterion
from skill_eval.models.script import Script
from skill_eval.models.suite import Case, Suite
from skill_eval.settings import Settings

_TASK_FILE = "task.json"
_OWN_KEYS = re.compile(
    rb"(?i)\b(fixture_?dir|judge_?rubric)\W?\s*:|\bkind\W+(fileExists|fileContains|testSuite)\b"
)
_CHECKS_WEIGHT, _JUDGE_WEIGHT = 0.6, 0.4
_LONGEST_MS = 7 * 24 * 3600 * 1000
_DEFAULTS = Settings.model_construct(permission_mode="acceptEdits")


def find(folder: Folder, context: Context) -> Found | None:
    files = _candidates(folder)
    # Other tools have a task.json too. Beside a sure task, one that is empty or garbled is a broken task.
    if not any(mentions(path, _OWN_KEYS) for path in files):
        return None
    cases = sorted((_case(path, context.flags) for path in files), key=lambda case: case.id)
    suite = Suite(
        name=folder.path.name,
        root=folder.path,
        cases=tuple(cases),
        gates=(NetGain(),),
        private=(*files, *(case.fixture / ".git" for case in cases if case.fixture)),
    )
    return Found(suites=(suite,), claimed=tuple(files))


def _candidates(folder: Folder) -> list[Path]:
    if folder.chosen:
        return [folder.path / folder.chosen] if folder.chosen.lower().endswith(".json") else []
    own = [folder.path / _TASK_FILE] if _TASK_FILE in folder.files else []
    return own + list(filter(os.path.isfile, (folder.path / name / _TASK_FILE for name in folder.folders)))


def _case(path: Path, flags: Settings) -> Case:
    try:
        return _task(Fields(read_tree(path), Diagnostics()), flags)
    except InputError as error:
        return unreadable(path.parent.name, path, error.problems)


def _task(task: Fields, flags: Settings) -> Case:
    identifier = task.need("id", read.words, task.node.document.path.parent.name)
    title = task.get("title", read.words, identifier)
    agent = task.get("agent", read.choice("claude-code", "cursor", "codex"))
    milliseconds = task.get("timeoutMs", read.integer(1, _LONGEST_MS))
    case = Case(
        id=identifier,
        name=title,
        source=task.node.source,
        prompt=task.need("prompt", read.prompt, ""),
        fixture=task.need("fixtureDir", fixture, None),
        assertions=(*_checks(task), *_rubric(task, title)),
        expect_skill=None,
        agent=None if "agent" in flags.given() else agent,
        timeout=milliseconds and milliseconds / 1000,
        wants_shell=True,
        defaults=_DEFAULTS,
    )
    task.skip("$schema")
    task.finish()
    return case.model_copy(update={"problems": task.log.problems})


def _checks(task: Fields) -> list[Check]:
    """They share one weight. With none, SkillCI gives that share to every run that ends."""
    entries = task.entries("checks")
    checks = [check for entry in entries if (check := _check(Fields(entry, task.log)))]
    if not entries:
        checks = [AgentExitsOk()]
    share = _CHECKS_WEIGHT / len(checks) if checks and "judgeRubric" in task else 1
    return [check.model_copy(update={"weight": share}) for check in checks]


def _check(fields: Fields) -> Check | None:
    kind = fields.need("kind", read.choice(*_KINDS), None)
    if kind is None:
        return None
    check = _KINDS[kind](fields)
    fields.finish()
    return check.model_copy(update={"line": fields.node.line})


def _test_suite(fields: Fields) -> Command:
    return Command(script=Script(run=fields.need("cmd", read.words, "")))


def _command(fields: Fields) -> Command:
    succeeds = fields.get("expectExitZero", read.flag, True)
    return _test_suite(fields).model_copy(update={"exit": 0 if succeeds else "nonzero"})


def _file_exists(fields: Fields) -> FileExists:
    return FileExists(path=fields.need("path", workspace_path, ""))


def _file_contains(fields: Fields) -> FileContains:
    path = fields.need("path", workspace_path, "")
    return FileContains(path=path, texts=(fields.need("substring", read.literal, ""),))


_KINDS: dict[str, Callable[[Fields], Check]] = {
    "command": _command,
    "testSuite": _test_suite,
    "fileExists": _file_exists,
    "fileContains": _file_contains,
}


def _rubric(task: Fields, title: str) -> list[Criterion]:
    if "judgeRubric" not in task:
        return []
    rubric = task.section("judgeRubric")
    text = "\n".join(rubric.need("criteria", read.some(read.words), ()))
    rubric.skip("weight")  # SkillCI never applies it, so applying it here would change the scores.
    rubric.finish()
    context = f"The task's title: {title}"
    return [Criterion(text=text, scaled=True, weight=_JUDGE_WEIGHT, context=context, line=rubric.node.line)]
