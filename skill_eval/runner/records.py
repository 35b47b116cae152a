"""Turns a planned suite into the records of `run.json`, and records back into what grading needs."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from skill_eval.errors import InputError
from skill_eval.judge.skill_criteria import exclude_from_comparison
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.case import Case, Variant, merge
from skill_eval.models.gate import GATE_RULES, GateRecord
from skill_eval.models.run import (
    AssertionRecord,
    CaseRecord,
    ConfigRecord,
    CriterionRecord,
    SkillRecord,
    SuiteRecord,
    VariantRecord,
)
from skill_eval.models.skill import Plugin, SharedFile, Skill
from skill_eval.models.suite import WITH_SKILL, Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.models.workspace_config import McpMock
from skill_eval.system.files import digest_bytes

Configs = Mapping[tuple[str, str], TrialConfig]
"""By case id and variant name."""


def record_suite(suite: Suite, configs: Configs, cases_found: int) -> SuiteRecord:
    skills: dict[SkillRecord, int] = {}
    cases = []
    for case in suite.cases:
        config_records = {}
        for variant in suite.variants:
            if config := configs.get((case.id, variant.name)):
                config_records[variant.name] = _record_config(config, case.under(variant), skills)
        cases.append(record_case(suite, case).model_copy(update={"configs": config_records}))
    return SuiteRecord(
        name=suite.name,
        root=suite.root,
        subject=suite.subject or WITH_SKILL,
        variants=tuple(_record_variant(suite, variant) for variant in suite.variants),
        cases=tuple(cases),
        skills=tuple(skills),
        settings=suite.settings,
        gates=record_gates(suite),
        trigger_check_of=suite.trigger_check_of,
        target=suite.target,
        cases_found=cases_found,
    )


def record_gates(suite: Suite) -> tuple[GateRecord, ...]:
    for rule in suite.gates:
        # A rule is applied from its record, so one that cannot be found again would be passed over.
        if rule.type not in GATE_RULES:
            raise InputError(
                f'{suite.name}: the gate rule "{rule.type}" is not registered. '
                "Add it to the entry points skill_eval.gates of its package."
            )
    return tuple(rule.record() for rule in suite.gates)


def record_case(suite: Suite, case: Case) -> CaseRecord:
    """All but its `configs`, which only planning can give."""
    variants = [case.under(variant) for variant in suite.variants]
    return CaseRecord(
        id=case.id,
        name=case.name,
        source=case.source,
        prompt=case.prompt,
        category=case.category,
        assertions=_record_assertions(case.assertions, suite),
        variant_assertions={
            variant.name: _record_assertions(variant.assertions, suite)
            for variant in variants
            if variant.assertions is not None
        },
        ungraded=_ungraded_fields(suite, case),
        expect_skill=case.expect_skill,
        pass_threshold=case.policy.pass_threshold,
        min_pass_share=case.policy.min_pass_share,
        required=case.policy.required,
        default_judge_model=case.defaults.given().get("judge_model"),
        trials=case.policy.trials,
        has_own_timeout=bool(case.policy.timeout),
        left_out=case.policy.left_out,
        shared_with=case.policy.shared_with,
        requested_models={variant.name: _requested_model(suite, case, variant) for variant in variants},
    )


def _ungraded_fields(suite: Suite, case: Case) -> tuple[str, ...]:
    """Its own, and those that its file gives beside the list of cases."""
    shared = [each for each in suite.problems if each.ungraded and each.source.file == case.source.file]
    return tuple(dict.fromkeys(each.ungraded for each in (*case.problems, *shared) if each.ungraded))


def _record_assertions(assertions: Iterable[Assertion], suite: Suite) -> tuple[AssertionRecord, ...]:
    records = []
    for assertion in exclude_from_comparison(assertions, suite):
        criterion = None
        if isinstance(assertion, Criterion):
            criterion = CriterionRecord(
                text=assertion.text,
                scaled=assertion.scaled,
                context=assertion.context,
                judge_model=assertion.judge_model,
                about_skill=assertion.about_skill,
            )
        record = AssertionRecord(
            id=assertion.id,
            type=assertion.type,
            label=assertion.label,
            weight=assertion.weight,
            compared=assertion.compared,
            criterion=criterion,
        )
        records.append(record)
    return tuple(records)


def _record_variant(suite: Suite, variant: Variant) -> VariantRecord:
    versions = [variant, *(case.under(variant) for case in suite.cases)]
    return VariantRecord(
        name=variant.name,
        has_skill=any(version.skill or version.agent_config.plugins for version in versions),
        is_bare=all(version.is_bare for version in versions),
    )


def _requested_model(suite: Suite, case: Case, variant: Variant) -> str:
    """A digest, since only equality matters and a variable's value should not be stored."""
    settings = suite.settings_for(case)
    agent = merge(case.agent_config, variant.agent_config)
    variables_and_options = (
        merge(case.workspace, variant.workspace).env | agent.agent_env | agent.agent_options
    )
    choices = [
        agent.agent or settings.agent,
        agent.program.model_dump(mode="json") if agent.program else None,
        agent.model or settings.model,
        variant.skill.model if variant.skill else None,
        {name: value for name, value in variables_and_options.items() if "MODEL" in name.upper()},
    ]
    return digest_bytes(json.dumps(choices, sort_keys=True, default=str).encode())[:16]


def _record_config(config: TrialConfig, variant: Variant, skills: dict[SkillRecord, int]) -> ConfigRecord:
    """Adds the skills that are new to `skills`, which gives the index of each."""

    def index_of(skill: Skill) -> int:
        return skills.setdefault(_record_skill(skill), len(skills))

    return ConfigRecord(
        prompt=variant.prompt,
        skill=index_of(config.skill) if config.skill else None,
        companions=tuple(map(index_of, config.companions)),
        plugins=config.plugins,
        overlay=config.overlay,
        config_dir=config.config_dir,
        ignore=config.ignore,
        mcp_mocks=tuple((mock.server, mock.tool) for mock in config.mcp_mocks),
        default_shell=config.wants_shell == "auto",
        forced=config.forced,
    )


def _record_skill(skill: Skill) -> SkillRecord:
    return SkillRecord(
        name=skill.name,
        path=skill.path,
        text=skill.text,
        alias=skill.alias,
        model_invocable=skill.model_invocable,
        conditional=skill.conditional,
        linked=tuple((file.source, file.place) for file in skill.linked),
        plugin=skill.plugin.name if skill.plugin else None,
        plugin_skills_place=skill.plugin.skills_place if skill.plugin else "",
    )


def restore_config(config: TrialConfig, record: ConfigRecord, suite: SuiteRecord) -> TrialConfig:
    """`config`, but as the attempt was made in all that grading looks at. It is not enough to run an agent."""
    stored: dict[str, Any] = {
        "skill": None if record.skill is None else _restore_skill(suite.skills[record.skill]),
        "companions": tuple(_restore_skill(suite.skills[index]) for index in record.companions),
        "plugins": record.plugins,
        "overlay": record.overlay,
        "config_dir": record.config_dir,
        "ignore": record.ignore,
        "mcp_mocks": tuple(McpMock(server=server, tool=tool, result="") for server, tool in record.mcp_mocks),
        "wants_shell": "auto" if record.default_shell else None,
        "prepare": suite.settings.prepare,
        "triggers_only": suite.settings.triggers_only,
    }
    return config.model_copy(update=stored)


def restore_subject_skill(suite: SuiteRecord) -> Skill | None:
    for case in suite.cases:
        config = case.configs.get(suite.subject)
        if config and config.skill is not None:
            return _restore_skill(suite.skills[config.skill])
    return None


def _restore_skill(record: SkillRecord) -> Skill:
    return Skill(
        name=record.name,
        path=record.path,
        text=record.text,
        alias=record.alias,
        model_invocable=record.model_invocable,
        conditional=record.conditional,
        linked=tuple(SharedFile(source=source, place=place) for source, place in record.linked),
        plugin=Plugin(name=record.plugin, skills_place=record.plugin_skills_place) if record.plugin else None,
    )
