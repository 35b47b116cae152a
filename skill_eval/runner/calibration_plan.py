"""What `calibrate` will ask of which judge. Whatever can be refused is refused here, before anything is spent."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import loading
from skill_eval.english import pluralize
from skill_eval.errors import InputError
from skill_eval.judge import bundled, client
from skill_eval.judge.grading import group_criteria
from skill_eval.judge.judge_input import JudgeInput
from skill_eval.judge.labels import Label, find_labels
from skill_eval.judge.prompt import build_request
from skill_eval.loading.config import Configs
from skill_eval.loading.file_names import CONFIG_FILES
from skill_eval.models.assertion import Criterion
from skill_eval.models.base import Source
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import absolute, shown, source
from skill_eval.models.providers import usable_model
from skill_eval.models.suite import Suite
from skill_eval.runner.plan import merge_run_settings, refuse_unpriced_judge
from skill_eval.settings import Settings
from skill_eval.system.label_files import is_labels_folder, labels_folder

CHARACTERS_A_TOKEN = 3
TOKENS_A_VERDICT = 200
_TOKENS_AN_ATTACHMENT = 3_000


@dataclass(frozen=True)
class LabelledCriterion:
    criterion: Criterion
    """All of it that the judge is sent."""
    passed: bool
    note: str
    source: Source
    kind: str | None = None


@dataclass(frozen=True)
class PlannedRequest:
    """Labelled criteria that one judge grades on one input."""

    name: str
    judge_input: JudgeInput
    labelled: tuple[LabelledCriterion, ...]
    model: str
    settings: Settings

    @property
    def criteria(self) -> list[Criterion]:
        return [each.criterion for each in self.labelled]

    def estimate_tokens(self) -> dict[str, int]:
        request = build_request(self.criteria, self.judge_input, self.model)
        characters = len(request.system) + len(str(request.schema))
        attachments = 0
        for block in request.content:
            if block["type"] == "text":
                characters += len(block["text"])
            else:
                attachments += 1
        return {
            "input_tokens": math.ceil(characters / CHARACTERS_A_TOKEN) + attachments * _TOKENS_AN_ATTACHMENT,
            "output_tokens": len(self.labelled) * TOKENS_A_VERDICT,
        }


@dataclass(frozen=True)
class CalibrationPlan:
    requests: tuple[PlannedRequest, ...]
    settings: Settings
    """Those that hold for all requests, such as `out` and `max_cost`."""
    is_bundled: bool
    notes: tuple[str, ...] = ()


def plan_calibration(
    path: Path | None, flags: Settings, environ: Mapping[str, str], *, use_bundled: bool
) -> CalibrationPlan:
    """Raises `InputError`."""
    build = _plan_bundled if use_bundled else _plan_labels
    plan = build(path, flags, environ)
    for request in plan.requests:
        client.check_model(request.model, request.settings)
        if plan.settings.max_cost:
            refuse_unpriced_judge(request.model, request.settings)
    return plan


def _plan_bundled(path: Path | None, flags: Settings, environ: Mapping[str, str]) -> CalibrationPlan:
    suites: Sequence[Suite] = ()
    notes = []
    if path:
        catalog = loading.discover([path], flags, environ)
        if not path.exists():
            raise InputError(*catalog.errors())
        suites = catalog.suites
        notes.append(f"With --bundled, only the settings of {path} are used, and none of its labels.")
    suite = suites[0] if len(suites) == 1 else _configure_folder(absolute(path or Path()), flags)
    _refuse_invalid_config(suite)
    requests = []
    for run in bundled.read_runs():
        for group in group_criteria(list(run.criteria), run.context):
            labelled = []
            for criterion in group.criteria:
                known, place = run.criteria[criterion]
                labelled.append(LabelledCriterion(criterion, known.truth, known.reason, place, known.kind))
            model = suite.settings.judge_model
            requests.append(
                PlannedRequest(run.name, group.judge_input, tuple(labelled), model, suite.settings)
            )
    return CalibrationPlan(tuple(requests), suite.settings, is_bundled=True, notes=tuple(notes))


def _plan_labels(path: Path | None, flags: Settings, environ: Mapping[str, str]) -> CalibrationPlan:
    path = path or Path()
    labels, notes = _read_usable_labels(path)
    suites = _find_suites(path, labels, flags, environ)
    # The criteria of one attempt share a request, as they did in the run.
    groups: dict[tuple[object, ...], dict[Path, Label]] = {}
    for file, label in sorted(labels.items(), key=lambda pair: (pair[1].trial_name, pair[1].assertion)):
        model = _choose_model(label, suites[file], flags)
        key = (suites[file].root, label.attempt, label.judge_input.model_dump_json(), model)
        groups.setdefault(key, {})[file] = label
    requests = []
    for group in groups.values():
        labelled = []
        for file, label in group.items():
            criterion = label.to_criterion().model_copy(update={"judge_model": None})
            labelled.append(LabelledCriterion(criterion, label.passed, label.note, source(file)))
        file, label = next(iter(group.items()))
        model, settings = _choose_model(label, suites[file], flags), suites[file].settings
        requests.append(PlannedRequest(label.trial_name, label.judge_input, tuple(labelled), model, settings))
    overruling = sum(label.judge.verdict not in (label.verdict, "error") for label in labels.values())
    if overruling > len(labels) / 2:
        notes.append(
            f"Most of these labels ({overruling} of {len(labels)}) overrule a judge, so they are harder than its "
            "usual work. Label verdicts that were right as well."
        )
    settings = merge_run_settings(flags, list(suites.values()))
    return CalibrationPlan(tuple(requests), settings, is_bundled=False, notes=tuple(notes))


def _read_usable_labels(path: Path) -> tuple[dict[Path, Label], list[str]]:
    """By their files, with a note for each that is left out."""
    found = find_labels([path])
    if errors := [problem for problem in found.problems if problem.severity == "error"]:
        raise InputError(*errors)
    labels, notes = {}, [str(problem) for problem in found.problems]
    for file, label in found.by_path.items():
        if label.pictures_left_out:
            lost = pluralize(label.pictures_left_out, "picture")
            notes.append(f"{source(file)}: this label is left out, since it lacks {lost} that the judge had.")
        else:
            labels[file] = label
    if not labels:
        raise InputError(
            *notes,
            f"There are no labels to use under {shown(absolute(path)) if path.name else 'this folder'}. "
            "Record your own verdicts on a run with `skill-eval label`, or use "
            "`skill-eval calibrate --bundled`, which needs no labels.",
        )
    return labels, notes


def _find_suites(
    path: Path, labels: Mapping[Path, Label], flags: Settings, environ: Mapping[str, str]
) -> dict[Path, Suite]:
    """By a label's file, the suite whose settings name its judge."""
    known = loading.discover([path], flags, environ).suites
    by_owner: dict[tuple[Path, str], Suite] = {}
    suites = {}
    for file, label in labels.items():
        folder = next(filter(is_labels_folder, file.parents))
        if (folder, label.suite) not in by_owner:
            # The path may name only the labels, and they may have outlived their eval files.
            owners = [suite for suite in known if labels_folder(suite.root) == folder]
            owners = owners or list(loading.discover([folder.parent], flags, environ).suites)
            owners.sort(key=lambda suite: suite.name != label.suite)
            by_owner[folder, label.suite] = owners[0] if owners else _configure_folder(folder.parent, flags)
        suites[file] = by_owner[folder, label.suite]
        _refuse_invalid_config(suites[file])
    return suites


def _choose_model(label: Label, suite: Suite, flags: Settings) -> str:
    """The judge that a run would ask today. The flag replaces even one that a criterion names."""
    case = next((case for case in suite.cases if case.id == label.case), None)
    if case is None or "judge_model" in flags.given():
        return suite.settings.judge_model
    settings = suite.settings_for(case)
    for each in case.assertions:
        if isinstance(each, Criterion) and (each.text, each.context) == label.criterion.wording:
            return usable_model(each.judge_model, settings.judge_provider) or settings.judge_model
    return settings.judge_model


def _configure_folder(folder: Path, flags: Settings) -> Suite:
    """A suite with no cases, under the config files that one in this folder would have."""
    log = Diagnostics()
    suite = Configs(flags, log).apply(Suite(root=folder / "evals" if (folder / "evals").is_dir() else folder))
    return suite.model_copy(update={"problems": suite.problems + log.problems})


def _refuse_invalid_config(suite: Suite) -> None:
    """A broken case does not matter here, but a broken config file may have named another judge."""
    errors = [problem for problem in suite.problems if problem.severity == "error"]
    if errors := [problem for problem in errors if problem.source.file.name in CONFIG_FILES]:
        raise InputError(*errors)
