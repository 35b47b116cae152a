"""A suite's own rules: how they are stored and found again, and the released `Suite.gate`."""

from pathlib import Path

import pytest

from skill_eval import InputError, Suite
from skill_eval.analysis import analyse
from skill_eval.formats.comet.quality_gates import QualityGates
from skill_eval.formats.skillci.net_gain import NetGain
from skill_eval.models.gate import GateRecord, GateRule
from tests.analysis.builders import suite, whole_run

RULES = (NetGain(min_gain=0.5), QualityGates(min_pass_at_1=0.6))


def with_fields(**fields):
    return Suite(name="guide", root=Path(), **fields)


def test_the_released_attribute_shows_the_rules():
    gate = with_fields(gates=RULES).gate
    assert (gate.net_gain.min_gain, gate.net_gain.max_drop) == (0.5, 0.05)
    assert (gate.min_pass_at_1, gate.min_scorecard) == (0.6, None)
    assert with_fields().gate.net_gain is None


def test_the_released_keyword_gives_the_rules():
    assert with_fields(gate={"net_gain": {"min_gain": 0.5}, "min_pass_at_1": 0.6}).gates == RULES
    assert with_fields(gate=with_fields(gates=RULES).gate).gates == RULES


def test_a_copy_with_a_changed_gate_gets_the_change():
    original = with_fields(gates=RULES)
    changed = original.gate.model_copy(update={"net_gain": None, "min_pass_at_1": 0.9})
    assert original.model_copy(update={"gate": changed}).gates == (QualityGates(min_pass_at_1=0.9),)


def test_a_suite_keeps_its_rules_through_json():
    assert Suite.model_validate_json(with_fields(gates=RULES).model_dump_json()).gates == RULES


@pytest.mark.parametrize("marks", ["+", "-"])
@pytest.mark.parametrize("record", [GateRecord(type="gone"), GateRecord(type="net_gain", options={"new": 1})])
def test_a_stored_rule_that_cannot_be_applied_leaves_the_gate_open(record, marks):
    (found,) = analyse(*whole_run(suite({"a": marks}, run={"gates": (record,)}))).suites
    assert found.status == "inconclusive"
    assert f'"{record.type}" could not be applied' in found.headline


def test_a_rule_that_could_not_be_found_again_is_refused_at_planning():
    class Unregistered(GateRule):
        type = "mine"

    with pytest.raises(InputError, match='"mine" is not registered'):
        suite({"a": "+"}, rules=Unregistered())
