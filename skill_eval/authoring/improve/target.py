"""Loads the skill to improve, with every case that can measure the part to be changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import loading
from skill_eval.authoring.improve.split import Kind, SplitCase, prompt_key, words_of
from skill_eval.authoring.one_skill import is_suite_of, load_one_skill, with_cases, with_private_paths
from skill_eval.authoring.skill_text import with_description
from skill_eval.english import join_names
from skill_eval.loading.documents.text import read_text
from skill_eval.models.case import Case
from skill_eval.models.document import input_error
from skill_eval.models.improvement import SkillPart
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.runner.experiment import plan_each_case
from skill_eval.runner.trigger_cases import expects_load, starts_with_command
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder


@dataclass(frozen=True)
class ImproveTarget:
    skill: Skill
    file: Path
    original: str
    """The file's text, with its own line ends and byte order mark."""
    part: SkillPart
    suite: Suite
    """For a description, with the siblings' prompts as negative cases."""
    cases: tuple[SplitCase, ...]
    siblings: tuple[Skill, ...] = ()
    notes: tuple[str, ...] = ()


def load_target(path: Path, part: SkillPart, flags: Settings, environ: Mapping[str, str]) -> ImproveTarget:
    """Raises `InputError`."""
    skill, file, suite, notes, found = load_one_skill(path, flags, environ, takes_the_rest=part == "body")
    original = _read_exactly(file)
    settings = suite.settings.model_copy(update={"triggers_only": part == "description"})
    suite = suite.model_copy(update={"settings": settings})
    siblings: tuple[Skill, ...] = ()
    if part == "body":
        graded = [case for case in suite.cases if not (case.is_negative or case.is_trigger_only)]
        suite = with_cases(suite, graded)
    else:
        _check_description(skill, file, original)
        siblings = loading.Packager(suite).siblings(skill)
        suite, left_out = _with_prompts_that_show_a_choice(suite, environ)
        notes += left_out
    own = {case.id for case in suite.cases}
    if siblings:
        others = [each for each in found if is_suite_of(each, siblings)]
        folders = [each.path for each in siblings if each.path]
        others += [
            each for each in loading.load(folders, flags, environ).suites if is_suite_of(each, siblings)
        ]
        suite, left_out = _with_siblings_prompts(suite, skill, others)
        notes += left_out
    cases = []
    for case in suite.cases:
        kind: Kind = "negative" if case.is_negative else "positive"
        cases.append(SplitCase(case.id, kind if case.id in own else "sibling", prompt_key(case.prompt)))
    return ImproveTarget(skill, file, original, part, suite, tuple(cases), siblings, tuple(notes))


def _read_exactly(file: Path) -> str:
    read_text(file)  # For its messages on a file that is unreadable or too large.
    try:
        return file.read_bytes().decode("utf-8")
    except UnicodeDecodeError:
        raise input_error(file, None, "the file is not UTF-8, which agents need. Save it as UTF-8.") from None


def _check_description(skill: Skill, file: Path, original: str) -> None:
    if not skill.model_invocable:
        message = "it has disable-model-invocation, so no description makes the agent load it. Use --body."
        raise input_error(file, None, message)
    try:
        with_description(original, "A trial of whether it can be replaced.")
    except ValueError as error:
        raise input_error(file, None, f"the description cannot be rewritten. {error}") from None


def _with_prompts_that_show_a_choice(suite: Suite, environ: Mapping[str, str]) -> tuple[Suite, list[str]]:
    """The plan knows which those are, and what each expects. Also returns its notes on the others."""
    if all(starts_with_command(case.prompt) for case in suite.cases):
        return with_cases(suite, ()), []
    with scratch_folder() as scratch:
        (planned,) = plan_each_case(suite, environ, scratch).run.suites
    expected = {case.id: case.expect_skill for case in planned.cases}
    cases = [
        case.model_copy(update={"expect_skill": expected[case.id]})
        for case in suite.cases
        if case.id in expected
    ]
    left_out = [case.id for case in suite.cases if case.id not in expected]
    note = f"Left out, since the model has no choice of skill to show: {join_names(left_out, 5)}."
    return with_cases(suite, cases), [note] if left_out else []


def _with_siblings_prompts(suite: Suite, skill: Skill, siblings: Sequence[Suite]) -> tuple[Suite, list[str]]:
    """Adds each as a negative case. A prompt that both skills expect is left out: winning it would be theft."""
    borrowed: dict[str, Case] = {}
    for case in _borrow_prompts(skill, siblings):
        borrowed.setdefault(prompt_key(case.prompt), case)
    shared = [case.id for case in suite.cases if not case.is_negative and prompt_key(case.prompt) in borrowed]
    for case in suite.cases:
        borrowed.pop(prompt_key(case.prompt), None)
    own = [case for case in suite.cases if case.id not in shared]
    suite = with_private_paths(with_cases(suite, [*own, *borrowed.values()]), siblings)
    note = f"Left out, since another skill expects the same prompt: {join_names(shared, 5)}."
    return suite, [note] if shared else []


def _borrow_prompts(skill: Skill, siblings: Sequence[Suite]) -> list[Case]:
    """One from each sibling in turn, and first those that share most words with the skill's description."""
    own_words = set(words_of(f"{skill.name} {skill.description}"))

    def distance(case: Case) -> int:
        return -sum(map(len, own_words.intersection(words_of(case.prompt))))

    ranked = []
    for sibling in siblings:
        for turn, case in enumerate(sorted(_list_own_work(sibling), key=distance)):
            negative = Case(
                id=f"{sibling.name}/{case.id}",
                name=case.name,
                source=case.source,
                prompt=case.prompt,
                expect_skill=False,
                fixture=case.workspace.fixture,
                files=case.workspace.files,
            )
            ranked.append((turn, distance(case), negative))
    return [case for _, _, case in sorted(ranked, key=lambda entry: entry[:2])]


def _list_own_work(suite: Suite) -> list[Case]:
    """The cases for which the model should choose the suite's skill."""
    assert suite.skill
    chosen = [case for case in suite.cases if case.is_valid and not starts_with_command(case.prompt)]
    return [case for case in chosen if expects_load(case, suite.skill)]
