"""Which skill each skill's prompts went to, in every trial that left the agent the choice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

from skill_eval.analysis.scoring import Scored, Unscored
from skill_eval.analysis.statistics import percent
from skill_eval.analysis.suite_scores import SuiteScores
from skill_eval.models.routing import Choices, Routing, SkillRouting
from skill_eval.models.run import SkillRecord, SuiteRecord
from skill_eval.models.suite import BASE
from skill_eval.models.targets import name_on_target
from skill_eval.models.transcript import Listed

_Observed = tuple[SkillRecord, Scored | Unscored]
"""A trial, with the skill that it is about."""


def find_routing(all_scores: Sequence[SuiteScores]) -> Routing | None:
    """None if no trial tested a trigger."""
    installed = {skill.name for scores in all_scores for skill in scores.suite.skills}
    # A suite's own trials have other skills beside it than those of its trigger check, so they do not add up.
    checked = {scores.suite.trigger_check_of for scores in all_scores}
    now: dict[str, list[_Observed]] = defaultdict(list)
    before: dict[str, list[_Observed]] = defaultdict(list)
    suites: dict[str, dict[str, None]] = defaultdict(dict)
    for scores in all_scores:
        if scores.suite.own_name in checked:
            continue
        for variant, by_name in ((scores.subject, now), (BASE, before)):
            for skill, trial in _observe(scores, variant):
                name = _name(skill, scores.suite, installed)
                if scores.suite.target:
                    name = name_on_target(name, scores.suite.target)
                by_name[name].append((skill, trial))
                suites[name][scores.suite.name] = None
    if not now:
        return None

    skills = []
    for name, observed in now.items():
        base = _count(before[name]) if name in before else None
        skills.append(
            SkillRouting(name=name, suites=tuple(suites[name]), base=base, **dict(_count(observed)))
        )
    return Routing(skills=(*skills, *_only_installed(all_scores, now)))


def _observe(scores: SuiteScores, variant: str) -> Iterable[_Observed]:
    for case in scores.suite.cases:
        config = case.configs.get(variant)
        if config is None or config.skill is None:
            continue
        for each in scores.cells[case.id, variant].trials:
            if each.trial.expected_trigger is not None:
                yield scores.suite.skills[config.skill], each


def _name(skill: SkillRecord, suite: SuiteRecord, installed: set[str]) -> str:
    """Where two skills have one name, it is told apart as its takers and its suite are."""
    if skill.plugin and f"{skill.plugin}:{skill.name}" in installed:
        return f"{skill.plugin}:{skill.name}"
    suite_name = suite.trigger_check_of or suite.own_name
    return suite_name if suite_name.endswith(f"/{skill.name}") else skill.name


def _count(observed: Sequence[_Observed]) -> Choices:
    scored = [each for _, each in observed if isinstance(each, Scored) and each.shows_trigger]
    positives = [each for each in scored if each.trial.expected_trigger]
    negatives = [each for each in scored if not each.trial.expected_trigger]
    loaded = sum(bool(each.trial.triggered) for each in positives)
    taken_by = Counter(each.taken_by for each in positives if each.taken_by)
    return Choices(
        recall=percent(loaded / len(positives)) if positives and not _hides_misses(observed) else None,
        positives=len(positives),
        loaded=loaded,
        taken_by=dict(sorted(taken_by.items(), key=lambda pair: (-pair[1], pair[0]))),
        none=len(positives) - loaded - taken_by.total(),
        negatives=len(negatives),
        false_triggers=sum(bool(each.trial.triggered) for each in negatives),
        errors=sum(isinstance(each, Unscored) for _, each in observed),
        listed=_least(_listed(skill.name, each) for skill, each in observed),
    )


def hides_misses(scores: SuiteScores) -> bool:
    """Whether a case seems to pass only because its misses had no score."""
    by_case: dict[str, list[_Observed]] = defaultdict(list)
    for skill, each in _observe(scores, scores.subject):
        by_case[each.trial.case].append((skill, each))
    return any(
        _hides_misses(observed) and scores.cells[case, scores.subject].scored
        for case, observed in by_case.items()
    )


def _hides_misses(observed: Sequence[_Observed]) -> bool:
    """A miss of a skill that was not offered is an error, so its loads alone would always make 100%."""
    for skill, each in observed:
        if (
            isinstance(each, Unscored)
            and each.trial.expected_trigger
            and _listed(skill.name, each) in ("name-only", "absent")
        ):
            return True
    return False


def _only_installed(all_scores: Sequence[SuiteScores], now: dict[str, list[_Observed]]) -> list[SkillRouting]:
    """The skills that competed for the prompts and had none of their own."""
    names: set[str] = set()
    for scores in all_scores:
        for case in scores.suite.cases:
            if (config := case.configs.get(scores.subject)) and not config.forced:
                names.update(scores.suite.skills[index].name for index in config.companions)
    observed = [pair for pairs in now.values() for pair in pairs]
    names -= {*now, *(skill.name for skill, _ in observed)}
    return [
        SkillRouting(name=name, listed=_least(_listed(name, each) for _, each in observed))
        for name in sorted(names)
    ]


def _listed(name: str, outcome: Scored | Unscored) -> Listed | None:
    attempt = outcome.trial.attempt
    return attempt.transcript.listed.get(name) if attempt else None


def _least(seen: Iterable[Listed | None]) -> Listed | None:
    known = [each for each in seen if each]
    return max(known, key=get_args(Listed).index, default=None)
