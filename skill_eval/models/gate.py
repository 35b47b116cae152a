"""Gate rules that a suite brings with it. A format defines them, and they are found again by their `type`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, PlainSerializer, field_validator

from skill_eval.models.base import FrozenModel
from skill_eval.plugins import Registry

if TYPE_CHECKING:
    from skill_eval.analysis.suite_scores import SuiteScores
    from skill_eval.models.results import NetVerdict, Status

Stricter = Literal["higher", "lower"]


class GateResult(NamedTuple):
    """One finding of the gate. The worst of them is the suite's status."""

    status: "Status"
    sentence: str


@dataclass(frozen=True)
class RuleOutcome:
    results: tuple[GateResult, ...] = ()
    replaces_threshold: bool = False
    """The pass threshold is not applied."""
    regressed_cases: tuple[str, ...] = ()
    net_verdict: "NetVerdict | None" = None
    """For the field of that name in `results.json`."""


class GateRecord(FrozenModel):
    """A rule as plain data."""

    type: str
    options: dict[str, Any] = {}


class GateRule(FrozenModel):
    """A subclass has its options as fields, and is registered under `type` in `skill_eval.gates`."""

    type: ClassVar[str]
    stricter: ClassVar[Mapping[str, Stricter]] = {}
    """For each option that is a limit, the direction in which it is harder to pass."""
    only_adds: ClassVar[bool] = False
    """It never replaces the pass threshold, so a suite cannot pass more easily with it."""

    def evaluate(self, scores: "SuiteScores") -> RuleOutcome:
        raise NotImplementedError

    def describe(self) -> str:
        return ", ".join(self.model_dump(exclude_defaults=True)) or self.type

    def record(self) -> GateRecord:
        # With its defaults, so that a stored run keeps its verdict when a later version changes one.
        return GateRecord(type=self.type, options=self.model_dump(mode="json"))


GATE_RULES: Registry[type[GateRule]] = Registry("skill_eval.gates", {}, GateRule)


def parse_gate_rule(value: Any) -> GateRule:
    """From a rule, its record, or that as a mapping. Raises `ValueError`."""
    if isinstance(value, GateRule):
        return value
    record = GateRecord.model_validate(value)
    if record.type not in GATE_RULES:
        raise ValueError(f'no installed package has a gate rule "{record.type}"')
    return GATE_RULES[record.type].model_validate(record.options)


AnyGateRule = Annotated[
    GateRule, BeforeValidator(parse_gate_rule), PlainSerializer(GateRule.record, return_type=GateRecord)
]

_NET_GAIN, _QUALITY_GATES = "net_gain", "quality_gates"


class Gate(FrozenModel):
    """`Suite.gate`, as released in version 1.0: a view of the two rules that it had."""

    min_scorecard: float | None = None
    min_pass_at_1: float | None = None
    max_instability: float | None = None
    net_gain: Any = None
    """The rule, with its `min_gain` and `max_drop`."""

    @field_validator("net_gain")
    @classmethod
    def _parse_net_gain(cls, value: Any) -> GateRule | None:
        return None if value is None else GATE_RULES[_NET_GAIN].model_validate(value)

    @classmethod
    def from_rules(cls, rules: Iterable[GateRule]) -> Self:
        fields: dict[str, Any] = {}
        for rule in rules:
            if rule.type == _NET_GAIN:
                fields["net_gain"] = rule
            elif rule.type == _QUALITY_GATES:
                fields |= rule.model_dump()
        return cls(**fields)

    def merge_into(self, rules: Iterable[GateRule]) -> tuple[GateRule, ...]:
        """`rules`, with these two in place of their own."""
        merged = [rule for rule in rules if rule.type not in (_NET_GAIN, _QUALITY_GATES)]
        if self.net_gain is not None:
            merged.append(GATE_RULES[_NET_GAIN].model_validate(self.net_gain))
        if limits := self.model_dump(exclude={"net_gain"}, exclude_none=True):
            merged.append(GATE_RULES[_QUALITY_GATES].model_validate(limits))
        return tuple(merged)
