import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skill_eval.errors import BrokenCaseError, CancelledError, InputError, TrialError
from skill_eval.models.script import Script
from skill_eval.models.workspace_config import Container
from skill_eval.workspace.case_script import run_script
from skill_eval.workspace.container import find_engine
from tests.support import need, write
from tests.support.runs import is_running, wait_until

NO_DAEMON = "#!/bin/sh\necho 'Cannot connect to the Docker daemon' >&2; exit 1\n"
QUIET_NO_DAEMON = """#!/bin/sh\necho '{"ServerErrors": ["Cannot connect to the Docker daemon"]}'\n"""


def stand_in(info="{}"):
    """An engine that records how it is called."""
    return f"""#!/bin/sh
        echo "$@" >> "${{0%/*}}/calls"
        case $1 in
          info) echo '{{"ID": "1", {info[1:-1] or '"Images": 0'}}}';;
          image) echo sha256:abc;;
          run) echo ready; read -r _;;
        esac
        exit 0
    """


def engine_among(folder, programs, **environ):
    return find_engine("auto", {"PATH": str(write(folder, programs)), **environ})


def calls(folder, command):
    return [line for line in (folder / "calls").read_text().splitlines() if line.startswith(command)]


def container_at(folder, dockerfile):
    write(folder, {"Dockerfile": dockerfile})
    return Container(dockerfile=folder / "Dockerfile", context=folder)


@pytest.mark.parametrize("docker", [NO_DAEMON, QUIET_NO_DAEMON])
def test_a_client_with_no_daemon_is_passed_over(tmp_path, docker):
    assert engine_among(tmp_path, {"docker": docker, "podman": stand_in()}).name == "podman"


def test_a_cancelled_run_ends_its_build(tmp_path):
    slow = stand_in().replace(
        "image)", 'build) echo $$ > "${0%/*}/pid"; exec /bin/sleep 300;;\n          image)'
    )
    engine, cancelled = engine_among(tmp_path, {"docker": slow}), threading.Event()
    with ThreadPoolExecutor() as pool:
        build = pool.submit(engine.build, container_at(tmp_path / "image", "FROM x"), cancelled)
        wait_until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        cancelled.set()
        assert isinstance(build.exception(30), CancelledError)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_with_no_engine_it_says_why_and_offers_to_run_without(tmp_path):
    with pytest.raises(InputError, match=r"Docker daemon.*podman is not installed.*--container off"):
        engine_among(tmp_path, {"docker": NO_DAEMON})


@pytest.mark.parametrize("platform", ["darwin", "win32"])
def test_a_host_that_is_not_linux_is_refused_though_its_engine_works(tmp_path, monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(InputError, match=r"need a Linux host.*--container off"):
        engine_among(tmp_path, {"docker": stand_in()})


def test_each_content_is_built_once(tmp_path):
    engine = engine_among(tmp_path, {"docker": stand_in()})
    twins = [container_at(tmp_path / name, "FROM base") for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(engine.build, twins)) == {"sha256:abc"}
    assert len(calls(tmp_path, "build")) == 1
    write(tmp_path, {"a/requirements.txt": "pytest"})
    engine.build(twins[0])
    assert len(calls(tmp_path, "build")) == 2


@pytest.mark.parametrize(
    ("info", "flags"),
    [
        ("{}", f"--user {os.getuid()}:{os.getgid()} --mount"),
        ('{"SecurityOptions": ["name=rootless"]}', "--user 0:0 --mount"),
        ('{"host": {"security": {"rootless": true}}}', "--userns keep-id"),
    ],
)
def test_programs_run_as_whoever_maps_to_the_user(tmp_path, trial_env, info, flags):
    trial_env.container = engine_among(tmp_path, {"docker": stand_in(info)}).start(trial_env, "image", [])
    assert flags in calls(tmp_path, "run")[0]


@pytest.mark.parametrize(
    ("address", "shared"),
    [("http://127.0.0.1:8000", True), ("http://localhost/v1", True), ("https://localhost.example", False)],
)
def test_the_hosts_network_is_shared_only_for_a_model_on_loopback(tmp_path, trial_env, address, shared):
    engine = engine_among(tmp_path, {"docker": stand_in()}, ANTHROPIC_BASE_URL=address)
    trial_env.container = engine.start(trial_env, "image", [])
    assert ("--network host" in calls(tmp_path, "run")[0]) is shared


def test_values_stay_off_the_command_line_and_cannot_steer_the_client(tmp_path, trial_env):
    trial_env.container = engine_among(tmp_path, {"docker": stand_in()}).start(trial_env, "image", [])
    argv, env = trial_env.container.wrap(
        ["env"], {"TOKEN": "s3cret", "DOCKER_CONFIG": "mine"}, trial_env.workspace
    )
    assert "s3cret" not in " ".join(argv)
    assert "s3cret" in env.values()
    assert "DOCKER_CONFIG" not in env
    with pytest.raises(BrokenCaseError, match='"a;b" cannot be set'):
        trial_env.container.wrap(["env"], {"a;b": "1"}, trial_env.workspace)


@pytest.mark.slow
def test_a_site_lives_in_its_container_until_it_closes(podman, tmp_path, trial_env):
    engine = find_engine("podman", {**os.environ, "VIRTUAL_ENV": "/on/the/host"})
    image = engine.build(
        container_at(tmp_path / "image", "FROM localhost/base\nENV PATH=/own:/bin\nUSER 1234")
    )
    shown = write(tmp_path / "odd, name", {"tool": "kept"})
    trial_env.env["VIRTUAL_ENV"] = "/on/the/host"
    trial_env.container = engine.start(trial_env, image, [shown])

    script = (
        f'cat > /workspace/in; echo "$PATH|$VIRTUAL_ENV|$HOME|$NOTE"; echo no > "{shown}/tool"; sleep 99 &'
    )
    done = trial_env.run(script, timeout_s=60, stdin="piped", env={"NOTE": "two\n'lines' $x"})

    assert done.stdout == f"{trial_env.harness}/bin:/own:/bin||{trial_env.home}|two\n'lines' $x\n"
    assert (trial_env.workspace / "in").read_text() == "piped"
    assert (trial_env.workspace / "in").stat().st_uid == os.getuid()
    assert (shown / "tool").read_text() == "kept"
    assert trial_env.run("exit 3", timeout_s=60).exit_code == 3
    trial_env.close()
    assert not podman("ps", "--all", "--quiet")


def test_a_script_beside_the_case_is_in_the_container_only_while_it_runs(podman, tmp_path, trial_env):
    files = {"evals/grade.sh": '#!/bin/sh\ncat "${0%/*}/answer" "$1"', "evals/answer": "4", "common": "2"}
    write(tmp_path / "guide", files)
    trial_env.container = find_engine("podman", os.environ).start(trial_env, "localhost/base", [])
    script = Script(
        run="$SKILL_EVAL_CASE_DIR/grade.sh $SKILL_EVAL_CASE_DIR/../common",
        sources=(tmp_path / "guide/common",),
    )
    assert run_script(script, trial_env, tmp_path / "guide/evals", 60).stdout == "42"
    assert not list(trial_env.root.rglob("answer"))


def test_a_dead_container_is_an_error_and_its_neighbour_lives(podman, tmp_path, trial_env):
    engine = find_engine("podman", os.environ)
    trial_env.container = engine.start(trial_env, "localhost/base", [])
    first = podman("ps", "--quiet").strip()
    neighbour = engine.start(trial_env, "localhost/base", [])
    podman("kill", first)

    with pytest.raises(TrialError, match="The container failed"):
        trial_env.run("exit 1", timeout_s=60)
    trial_env.close()
    neighbour.confirm(1)
    with pytest.raises(TrialError, match="exit 125"):
        neighbour.confirm(125)
    neighbour.close()


def test_faults_of_the_image_are_errors_with_a_fix(podman, tmp_path, trial_env):
    engine = find_engine("podman", os.environ)
    with pytest.raises(BrokenCaseError, match=r"(?s)could not build it.*missing.*--container off"):
        engine.build(container_at(tmp_path / "broken", "FROM localhost/base\nCOPY missing /"))
    with pytest.raises(TrialError, match="needs sh"):
        engine.start(trial_env, engine.build(container_at(tmp_path / "empty", "FROM scratch\nENV A=1")), [])
    # It needs libraries that the base image lacks.
    program = Path(shutil.copy(need("podman"), tmp_path / "agent"))
    with pytest.raises(BrokenCaseError, match="agent cannot start in the case's image"):
        engine.start(trial_env, "localhost/base", [program])
    assert not podman("ps", "--all", "--quiet")
