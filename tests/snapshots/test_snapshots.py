"""What users see of their eval files: the listing, the messages, the released attributes and the planned trials.

To rewrite the snapshots: UPDATE_SNAPSHOTS=1 pytest tests/snapshots
"""

import json
import os
from pathlib import Path

import pytest

import skill_eval
from tests.snapshots.inputs import INPUTS
from tests.support import write

UPDATE = bool(os.environ.get("UPDATE_SNAPSHOTS"))
CONDITIONS = """agent program model system_prompt max_turns max_budget_usd fixture files env agent_env plugins
config_dir mcp_config allowed_tools disallowed_tools only_tools permission_mode wants_shell""".split()  # noqa: SIM905
CASE = """id name prompt category tags assertions expect_skill pass_threshold min_pass_share required solution compare
timeout activation trials defaults variants serial requires setup teardown mocks mcp_mocks network ignore
read_only_dirs history container user""".split()  # noqa: SIM905
VARIANT = ["name", "skill", "companions", "overlay", "prompt", "assertions"]


def matches_snapshot(name, text):
    path = Path(__file__).with_name(name)
    text = text.replace(Path.cwd().as_posix(), ".")
    if UPDATE:
        path.write_text(text, encoding="utf-8", newline="\n")
    assert text == path.read_text("utf-8"), __doc__


def plain(value):
    """As JSON data, through attributes only, and without what is empty or at its default."""
    if isinstance(value, skill_eval.Case | skill_eval.Variant):
        names = [*(CASE if isinstance(value, skill_eval.Case) else VARIANT), *CONDITIONS]
        found = {name: plain(getattr(value, name)) for name in names}
        return {name: each for name, each in found.items() if each not in (None, [], {})}
    if isinstance(value, tuple | list):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if hasattr(value, "model_dump"):
        stated = value.model_dump(mode="json", exclude_defaults=not isinstance(value, skill_eval.Settings))
        return stated | ({"type": value.type} if hasattr(value, "type") else {})
    return value.as_posix() if isinstance(value, Path) else value


@pytest.fixture(params=INPUTS)
def name(request, here):
    write(here, INPUTS[request.param])
    return request.param


def test_the_listing(name, cli):
    cases = json.loads(cli("list", "--json").stdout)
    matches_snapshot(
        f"{name}.list.jsonl",
        "".join(json.dumps(case | {"problems": len(case["problems"])}) + "\n" for case in cases),
    )


def test_the_messages(name, cli):
    matches_snapshot(f"{name}.validate.txt", cli("validate").stdout)


def test_the_attributes(name):
    lines = []
    for suite in skill_eval.load().suites:
        facts = {
            "suite": suite.name,
            "subject": suite.subject,
            "settings": suite.settings,
            "gate": suite.gate,
        }
        valid = [case for case in suite.cases if case.is_valid]
        lines += [json.dumps(plain(each), sort_keys=True) for each in (facts, *suite.variants, *valid)]
    matches_snapshot(f"{name}.attributes.jsonl", "".join(f"{line}\n" for line in lines))


def test_the_planned_trials(name, cli):
    done = cli(
        "run", "--dry-run", "--verbose", "--sandbox", "off", "--allowed-tools", "Bash", "--skip-invalid"
    )
    matches_snapshot(f"{name}.plan.txt", done.stdout + done.stderr)
