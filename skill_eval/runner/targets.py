"""`--models` and `--agents`: turns a suite into one suite for each target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skill_eval.agents import AGENTS, describe_unknown_agent
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.loading.selection import only, select
from skill_eval.models.agent_config import AgentConfig
from skill_eval.models.case import Case, Variant
from skill_eval.models.suite import WITH_SKILL, Catalog, Suite
from skill_eval.models.targets import CannotRun, Target, name_on_target
from skill_eval.runner.preflight import Planner
from skill_eval.runner.variants import with_subject
from skill_eval.settings import Settings

_MOST_NAMED = 3
_EACH_ITS_MODEL = "Give each agent its model, as in --agents claude-code=opus,claude-code=sonnet,codex."


def list_targets(suite: Suite, flags: Settings) -> Sequence[Target | None]:
    """None stands for a run with no target. Raises `InputError` for settings that contradict each other."""
    settings = flags.over(suite.settings)
    if settings.models and settings.agents:
        raise InputError(
            f"models and agents are both set, and agents name models differently. {_EACH_ITS_MODEL}"
        )
    if flags.model and flags.models:
        raise InputError("--model and --models are both given. List every model in --models.")
    for target in settings.targets:
        if target.agent and target.agent not in AGENTS:
            raise InputError(f"agents: {describe_unknown_agent(target.agent)}")
    if flags.model and settings.agents and settings.agent not in settings.agents:
        raise InputError(
            f"--model is for {settings.agent}, and no entry of agents would use it. {_EACH_ITS_MODEL}"
        )
    if flags.agent_path and settings.agents and settings.agent not in settings.agent_names:
        raise InputError("--agent-path: say with --agent which of the agents this program is.")
    return settings.targets or [None]


def on_target(suite: Suite, target: Target, flags: Settings) -> tuple[Suite, list[str]]:
    """The suite with the target's agent and model in place of any other, and notes on what that changed."""
    move = _Move(target, suite.settings.agent)
    suite = suite.model_copy(update={"settings": _settings_on(target, suite.settings, flags)})
    if not suite.trigger_check_of:
        # `--case` may name a case on one target alone.
        (suite,) = select(Catalog(suites=(suite,)), Settings()).suites
    notes = list(_notes_on_own_models(suite, move))
    suite, replaced = _with_variants_moved(suite, move)
    if replaced:
        option = "agents" if target.agent else "models"
        notes.append(
            f'"{option}" replaces the model or agent of these variants: {join_names(replaced, _MOST_NAMED)}.'
        )
    return suite.model_copy(update={"cases": tuple(map(move.case, suite.cases))}), notes


@dataclass(frozen=True)
class _Move:
    """Takes from cases and variants the choices that the target makes."""

    target: Target
    usual_agent: str
    """That of the settings, for which a model is meant where no agent is named beside it."""

    @property
    def agent(self) -> str:
        return self.target.agent or self.usual_agent

    def model(self, config: AgentConfig) -> str | None:
        is_for_this_agent = (config.agent or self.usual_agent) == self.agent
        return config.model if is_for_this_agent and not self.target.model else None

    def case(self, case: Case) -> Case:
        return case.model_copy(update={"model": self.model(case.agent_config)})

    def variant(self, variant: Variant) -> Variant:
        config = variant.agent_config
        if config.agent in (None, self.agent):
            return variant.model_copy(update={"agent": None, "model": self.model(config)})
        if not self.target.agent:
            return variant  # A model's name means nothing to its agent, so its cases cannot run.
        return variant.model_copy(update={"agent": None, "model": None, "program": None, "agent_options": {}})


def _settings_on(target: Target, settings: Settings, flags: Settings) -> Settings:
    update: dict[str, object] = {"agents" if target.agent else "models": (target.name,)}
    if target.agent and target.agent != settings.agent:
        # One agent's model and program mean nothing to another.
        update |= {"agent": target.agent, "model": None, "agent_path": None}
    if target.model:
        update["model"] = target.model
    if settings.models and not settings.triggers_only:
        update["baseline"] = (flags if flags.models else settings).given().get("baseline", True)
    return settings.model_copy(update=update)


def _notes_on_own_models(suite: Suite, move: _Move) -> Iterator[str]:
    pinned = [case.id for case in suite.cases if case.agent_config.model != move.model(case.agent_config)]
    if pinned:
        yield f"This run replaces the model that cases of {suite.name} name: {join_names(pinned, _MOST_NAMED)}."
    skill = suite.skill
    if skill and skill.model not in (None, "inherit") and move.agent == "claude-code":
        yield (
            f"{suite.name} names its own model, {skill.model}, which takes over once the skill loads. "
            "Its results include that change of model."
        )


def _with_variants_moved(suite: Suite, move: _Move) -> tuple[Suite, list[str]]:
    """Also gives the names of the variants that the target replaces."""
    if not suite.variants:
        return suite, []
    suite = suite.model_copy(update={"subject": with_subject(suite).subject})
    dropped = _find_variants_to_drop(suite, move)

    def move_all(variants: Sequence[Variant]) -> tuple[Variant, ...]:
        return tuple(move.variant(variant) for variant in variants if variant.name not in dropped)

    cases = tuple(case.model_copy(update={"variants": move_all(case.variants)}) for case in suite.cases)
    moved = suite.model_copy(update={"cases": cases, "variants": move_all(suite.variants)})
    if dropped and len(moved.variants) == 1 and not any(case.variants for case in cases):
        # The one that is left would still be named after a model or an agent that it may not run on.
        update = {
            "variants": (moved.variants[0].model_copy(update={"name": WITH_SKILL}),),
            "subject": WITH_SKILL,
            "settings": suite.settings.model_copy(update={"subject": None, "treatment": ()}),
        }
        return moved.model_copy(update=update), [variant.name for variant in suite.variants]
    changed = []
    for variant in suite.all_variants:
        before, after = variant.agent_config, move.variant(variant).agent_config
        if before.model != after.model or before.agent not in (None, move.agent, after.agent):
            changed.append(variant.name)
    return moved, list(dict.fromkeys([*changed, *dropped]))


def _find_variants_to_drop(suite: Suite, move: _Move) -> list[str]:
    """Those for another agent, and those that differ from one that is kept only in their agent or model."""

    def choices(variant: Variant) -> list[tuple[str | None, str | None]]:
        configs = [case.under(variant).agent_config for case in suite.cases]
        return [(config.agent, config.model) for config in configs]

    def the_rest(variant: Variant) -> list[Variant]:
        moved = [move.variant(case.under(variant)) for case in suite.cases]
        return [each.model_copy(update={"name": "", "model": None}) for each in moved]

    kept = [variant for variant in suite.variants if variant.name == suite.subject]
    dropped = []
    for variant in suite.variants:
        if variant.name == suite.subject:
            continue
        is_for_another_agent = any(agent not in (None, move.agent) for agent, _ in choices(variant))
        is_repeat = any(
            the_rest(each) == the_rest(variant) and choices(each) != choices(variant) for each in kept
        )
        if is_for_another_agent or is_repeat:
            dropped.append(variant.name)
        else:
            kept.append(variant)
    return dropped


def as_own_suite(suite: Suite, target: Target, planner: Planner) -> tuple[Suite, list[CannotRun]]:
    """A suite from `on_target`, with its variants, named `SUITE@TARGET` and without the cases that cannot run."""
    renamed = suite.model_copy(
        update={"name": name_on_target(suite.name, target.name), "target": target.name}
    )
    left_out = {}
    for case in suite.cases:
        if reason := _reason_to_leave_out(renamed, case, planner):
            left_out[case.id] = CannotRun(suite=suite.name, target=target.name, case=case.id, reason=reason)
    return only(renamed, lambda case: case.id not in left_out), list(left_out.values())


def _reason_to_leave_out(suite: Suite, case: Case, planner: Planner) -> str | None:
    subject = case.under(next(variant for variant in suite.variants if variant.name == suite.subject))
    own = subject.agent_config.agent or case.agent_config.agent
    if own and own != suite.settings.agent:
        return f"it names its own agent, {own}"
    # On one agent, what it cannot do is refused as in any other run.
    return planner.why_unsupported(suite, case) if suite.settings.agents else None


def refuse_cases_that_run_nowhere(cannot_run: Sequence[CannotRun], suites: Sequence[Suite]) -> None:
    """A run on several agents would pass without having tested them.

    `models` is about one agent, so another's cases are only named, as long as there is anything else to run.
    """
    if suites and not any(suite.settings.agents for suite in suites):
        return
    ran = {(suite.own_name, case.id) for suite in suites for case in suite.cases}
    problems = [
        f"{each.suite}/{each.case} cannot run on {each.target}: {each.reason}."
        for each in cannot_run
        if (each.suite, each.case) not in ran
    ]
    if problems:
        raise InputError(*problems, "Choose an agent that can run these cases, with --agent or --agents.")
