"""Setting up the sandbox. PATH holds only mock programs, so nothing here can change the machine."""

import json
import shutil

import pytest

from tests.support import load_skill, play, skill_md, write
from tests.support.steps import FORK, RECITE, case, skill

# The state of the mock machine is a set of files beside PATH's one folder.
RECORD = '#!/bin/sh\nmachine="${0%/*}/.."\necho "${0##*/} $*" >> "$machine/calls"\n'
PROGRAMS = {
    "bin/sudo": RECORD + 'shift; exec "$@"\n',
    "bin/apt-get": RECORD + 'case $* in *install*) cp "$machine"/packages/* "$machine/bin";; esac\n',
    "bin/sysctl": RECORD + 'rm -f "$machine/restricted"\n',
    "bin/apparmor_parser": RECORD + 'rm -f "$machine/profile"\n',
    "packages/socat": "#!/bin/sh\n",
    "packages/bwrap": '#!/bin/sh\ncd "${0%/*}/.."\n[ ! -e restricted ] && [ ! -e profile ]\n',
    "calls": "",
}
SHELL = case("hello") + "allowed_tools: [Bash]\n"
SKILLCI_TASK = {
    "id": "greet",
    "title": "Greet",
    "agent": "claude-code",
    "fixtureDir": ".",
    "prompt": "Hi",
    "checks": [{"kind": "fileExists", "path": "notes.txt"}],
}
EXPECTS_A_SHELL = {"guide/greet/task.json": json.dumps(SKILLCI_TASK), "guide/greet/notes.txt": ""}
EVALS_JSON = {
    "guide/SKILL.md": skill_md(),
    "guide/evals/evals.json": '{"evals": [{"id": 1, "prompt": "Hi", "expectations": ["Says hello"]}]}',
}


class Machine:
    """Ubuntu 24.04 as GitHub provides it."""

    def __init__(self, folder):
        self.folder = write(folder, PROGRAMS | {"restricted": ""})
        for name in ("sh", "bash", "cat", "cp", "rm"):
            (folder / "bin" / name).symlink_to(shutil.which(name))
        self.env = {"PATH": str(folder / "bin"), "RUNNER_ENVIRONMENT": "github-hosted", "RUNNER_OS": "Linux"}

    def install_packages(self):
        shutil.copytree(self.folder / "packages", self.folder / "bin", dirs_exist_ok=True)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    @property
    def programs_run(self):
        return [call.split()[0] for call in self.calls if not call.startswith("sudo ")]


@pytest.fixture
def machine(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("machine"))


@pytest.fixture
def key(serve):
    serve(play(load_skill(), "hello"))


@pytest.mark.parametrize(
    ("files", "inputs"),
    [(skill(greet=SHELL), {}), (skill(), {"sandbox": "on"}), (EVALS_JSON, {}), (EXPECTS_A_SHELL, {})],
)
def test_a_hosted_runner_gets_the_sandbox_that_a_case_wants(here, action, machine, key, files, inputs):
    write(here, files)
    step = action(skill_path="guide", env=machine.env, **inputs)
    assert machine.calls[::2] == [
        "sudo --non-interactive apt-get -qq -o DPkg::Lock::Timeout=120 update",
        "sudo --non-interactive apt-get -qq -o DPkg::Lock::Timeout=120 install --yes --no-install-recommends "
        "bubblewrap socat",
        "sudo --non-interactive sysctl -w kernel.apparmor_restrict_unprivileged_userns=0",
    ]
    assert step.outputs["status"] == "passed", step.log
    assert "no sandbox" not in step.log


@pytest.mark.parametrize(
    ("installed", "restrictions", "expected"),
    [
        (True, [], []),
        (False, [], ["apt-get", "apt-get"]),
        (True, ["restricted"], ["sysctl"]),
        (True, ["restricted", "profile"], ["sysctl", "apparmor_parser"]),
    ],
)
def test_only_what_is_in_the_way_is_changed(here, action, machine, key, installed, restrictions, expected):
    write(here, skill(greet=SHELL))
    (machine.folder / "restricted").unlink()
    write(machine.folder, dict.fromkeys(restrictions, ""))
    if installed:
        machine.install_packages()
    action(skill_path="guide", env=machine.env)
    assert machine.programs_run == expected


def test_with_no_sudo_the_commands_run_as_they_are(here, action, machine, key):
    write(here, skill(greet=SHELL))
    (machine.folder / "bin/sudo").unlink()
    step = action(skill_path="guide", env=machine.env)
    assert machine.programs_run == ["apt-get", "apt-get", "sysctl"]
    assert step.annotations("warning") == []


@pytest.mark.parametrize(
    ("cases", "inputs"),
    [
        ({"greet": case("hello")}, {}),
        ({"greet": case("hello") + "allowed_tools: ['Bash(ls:*)']"}, {}),
        ({"greet": SHELL}, {"sandbox": "off"}),
        ({"greet": case("hello"), "shell": SHELL}, {"case": "greet"}),
        ({"greet": SHELL}, RECITE),
    ],
)
def test_nothing_is_set_up_when_no_selected_case_would_use_it(here, action, machine, key, cases, inputs):
    write(here, skill(**cases))
    step = action(skill_path="guide", env=machine.env, **inputs)
    assert step.outputs["status"] == "passed"
    assert machine.calls == []


def test_only_the_shard_that_has_the_case_sets_it_up(here, action, tmp_path_factory, key):
    write(here, skill(greet=case("hello"), shell=SHELL))
    changed = []
    for shard in ("1/2", "2/2"):
        machine = Machine(tmp_path_factory.mktemp("machine"))
        action(skill_path="guide", shard=shard, env=machine.env)
        changed.append(bool(machine.calls))
    assert sorted(changed) == [False, True]


@pytest.mark.parametrize("inputs", [{"dry_run": "true"}, {"event": FORK}])
def test_a_run_that_spends_nothing_needs_no_sandbox(here, action, machine, inputs):
    write(here, EXPECTS_A_SHELL)
    step = action(skill_path="guide", env=machine.env, **inputs)
    assert step.outputs["status"] == "not-run"
    assert machine.calls == []


def test_an_invalid_case_fails_a_fork_before_anything_is_set_up(here, action, machine):
    write(here, skill(greet=SHELL, broken="critera: [x]"))
    assert action(skill_path="guide", env=machine.env, event=FORK).exit_code == 2
    assert machine.calls == []


def test_a_self_hosted_runner_is_left_alone_and_told_what_to_install(here, action, machine, key):
    write(here, EXPECTS_A_SHELL)
    step = action(skill_path="guide", env=machine.env | {"RUNNER_ENVIRONMENT": "self-hosted"})
    assert machine.calls == []
    assert step.exit_code == 2
    assert "apt-get install bubblewrap socat" in step.summary


@pytest.mark.parametrize(("files", "status"), [(EXPECTS_A_SHELL, "error"), (skill(greet=SHELL), "passed")])
def test_a_failed_set_up_names_the_cause_and_the_fix(here, action, machine, key, files, status):
    write(here, files)
    write(machine.folder, {"bin/sudo": "#!/bin/sh\necho 'sudo: a password is required' >&2; exit 1\n"})
    step = action(skill_path="guide", env=machine.env)
    (warning,) = step.annotations("warning")
    assert "a password is required" in warning
    assert "apt-get install bubblewrap socat" in warning
    assert step.outputs["status"] == status


def test_the_installers_get_no_key(here, action, machine, key):
    write(here, skill(greet=SHELL))
    write(machine.folder, {"bin/sudo": '#!/bin/sh\nexport -p >> "${0%/*}/../calls"\n'})
    action(skill_path="guide", env=machine.env)
    seen = "\n".join(machine.calls)
    assert "RUNNER_OS" in seen
    assert "ANTHROPIC_API_KEY" not in seen
    assert "TOKEN" not in seen
