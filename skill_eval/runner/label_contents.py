"""What goes into a label's file. It is committed, so it holds no secret and no path of the machine."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from skill_eval.checks.context import CheckContext
from skill_eval.judge.grading import group_criteria
from skill_eval.judge.judge_input import JudgeInput
from skill_eval.judge.labels import JudgeVerdict, Label
from skill_eval.models.run import CriterionRecord, Run, SuiteRecord
from skill_eval.models.suite import Suite
from skill_eval.models.trial import Grade, Trial
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.overrides import find_suite
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.reloading import ReloadedSuite
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system import environment, redaction
from skill_eval.workspace.variables import redactor_for

MOST_PICTURE_BYTES = 2_000_000
"""As they are encoded in the file. With the longest record, a label stays under the limit on a file's size."""
FOLDER_MASK = "[folder]"

_LEFT_OUT = {
    "type": "text",
    "text": "[A picture or PDF is left out here, since it is too large for a label.]",
}


def build_label(
    run: Run,
    trial: Trial,
    grade: Grade,
    criterion: CriterionRecord,
    *,
    passed: bool,
    note: str,
    store: Store,
    environ: Mapping[str, str],
) -> Label:
    suite = next(each for each in run.suites if each.name == trial.suite)
    # The stored criteria are those that were judged, whatever the eval files say today.
    planned = ReloadedSuite(suite, None, [trial], Settings()).plan(trial, str)
    redactor = redactor_for((), environ)
    passed_env = environment.names_to_pass(environ, suite.settings.pass_env)
    redactor.add(redaction.in_passed(environ[name] for name in passed_env if name in environ))
    assert trial.attempt
    tested, config = _locate_skill(planned, suite)
    context = CheckContext(
        attempt=trial.attempt,
        read_blob=store.blobs.get,
        config=config,
        suite=tested,
        variant=trial.variant,
        case_dir=planned.case.folder,
        trial_env=None,
        redactor=redactor,
    )
    groups = group_criteria(planned.criteria, context)
    inputs = {each.id: group.judge_input for group in groups for each in group.criteria}
    judge_input = inputs[grade.id]

    mask_folders = _folder_masker(run, suite, store.folder)

    def mask(text: str) -> str:
        return mask_folders(redactor.text(text))

    blocks, left_out = _fit_blocks(judge_input, mask)
    rest = _with_text(judge_input.model_dump(mode="json", exclude={"blocks"}), mask)
    return Label(
        verdict="pass" if passed else "fail",
        note=mask(note),
        criterion=criterion,
        judge=_judge_verdict(grade).with_text(mask),
        attempt=trial.attempt_id,
        suite=trial.suite,
        case=trial.case,
        variant=trial.variant,
        index=trial.index,
        assertion=grade.id,
        pictures_left_out=left_out,
        judge_input=JudgeInput.model_validate(rest | {"blocks": blocks}),
    )


def _locate_skill(planned: PlannedTrial, stored: SuiteRecord) -> tuple[Suite, TrialConfig]:
    """A run stores neither the skill's files nor which of them are private, so both come from this checkout."""
    suite, config = planned.suite, planned.config
    eval_files = tuple(case.source.file for case in stored.cases)
    here = find_suite(stored)
    private = here.private if here else ()
    changes: dict[str, Any] = {"private": (*eval_files, *private)}
    skill = suite.skill
    # A run that was downloaded from CI has the paths of that machine.
    if skill and skill.path and not os.path.isdir(skill.path) and here and here.skill:  # noqa: PTH112
        changes["skill"] = skill.model_copy(update={"path": here.skill.path, "linked": here.skill.linked})
        if config.skill == skill:
            config = config.model_copy(update={"skill": changes["skill"]})
    return suite.model_copy(update=changes), config


def _judge_verdict(grade: Grade) -> JudgeVerdict:
    if grade.passed is None:
        return JudgeVerdict(verdict="error", reason=grade.error or grade.reason, evidence=grade.evidence)
    return JudgeVerdict(
        verdict="pass" if grade.passed else "fail",
        score=grade.score,
        reason=grade.reason,
        evidence=grade.evidence,
    )


def _fit_blocks(judge_input: JudgeInput, mask: Callable[[str], str]) -> tuple[list[Mapping[str, Any]], int]:
    """The blocks to keep, and how many pictures did not fit."""
    blocks: list[Mapping[str, Any]] = []
    room, left_out = MOST_PICTURE_BYTES, 0
    for block in judge_input.blocks:
        if block["type"] == "text":
            blocks.append({"type": "text", "text": mask(block["text"])})
        elif len(block["source"]["data"]) <= room:
            room -= len(block["source"]["data"])
            blocks.append(block)
        else:
            left_out += 1
            blocks.append(_LEFT_OUT)
    return blocks, left_out


def _with_text(data: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        return {name: _with_text(value, mask) for name, value in data.items()}
    if isinstance(data, list):
        return [_with_text(value, mask) for value in data]
    return mask(data) if isinstance(data, str) else data


def _folder_masker(run: Run, suite: SuiteRecord, out: Path) -> Callable[[str], str]:
    """Masks the folders of the project and the user, here and where the run was made."""
    own = [suite.root, *run.paths, out, Path.cwd(), Path.home()]
    own += [skill.path for skill in suite.skills if skill.path]
    others = [Path(tempfile.gettempdir())]
    if sys.prefix != sys.base_prefix:
        others.append(Path(sys.prefix))
    folders: set[Path] = set()
    for path in own:
        for spelling in (path.absolute(), path.resolve()):
            folders.add(spelling)
            others += spelling.parents
    # One such as /home or /tmp is the same on every machine.
    folders.update(folder for folder in others if len(folder.parts) > 2)
    patterns = []
    for folder in sorted(folders, key=lambda each: len(str(each)), reverse=True):
        # A long path is masked after anything, as in -I/home/me. One such as /app may be the end of another.
        start = "" if len(folder.parts) > 2 else r"(?<![\w.~])"
        if folder.name:
            patterns += [start + re.escape(name) for name in (str(folder), folder.as_posix())]
    pattern = re.compile(rf"(?:{'|'.join(patterns)})(?![\w-])")
    return lambda text: pattern.sub(FOLDER_MASK, text)
