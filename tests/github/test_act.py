"""The real `action.yml` under act."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from skill_eval.testing.server import KEY
from tests.support import ROOT, need, skill_md, write
from tests.support.github import TOKEN, commit, pull_request
from tests.support.steps import skill
from tests.support.team_plugin import TEAM_PLUGIN

WHEELHOUSE = Path(sys.prefix) / "wheelhouse"

WORKFLOW = """
on: pull_request
jobs:
  evals:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1
      - run: echo "$PATH $(command -v python3)" > "$KEPT/before"
      - id: passing
        uses: OWNER/skill-eval@v1
        with:
          skill-name: guide
          skill-path: ./skills/guide
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          node-version: 22
      - run: |
          sed -i s/hello/farewell/ skills/guide/evals/greet.yaml
          rm -r "$RUNNER_TEMP"/skill-eval/store-*
      - id: failing
        uses: OWNER/skill-eval@v1
        with:
          skill-name: guide
          skill-path: ./skills/guide
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: always()
        env:
          STEPS: ${{ toJSON(steps) }}
          FIRST_RESULTS: ${{ steps.passing.outputs.results-path }}
        run: |
          echo "$PATH $(command -v python3)" > "$KEPT/after"
          echo "$STEPS" > "$KEPT/steps.json"
          cp "$FIRST_RESULTS" "$KEPT/first-results.json"
"""

ONE_USE = """
on: pull_request
jobs:
  evals:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1
      - uses: OWNER/skill-eval@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
"""

MOCK_ACTIONS = {
    "actions/setup-python": ("python-version update-environment", "exit 1"),
    "actions/cache/restore": (
        "path key restore-keys",
        'for saved in "$KEPT/caches/$RESTORE_KEYS"*; do [ ! -d "$saved" ] || cp -rT "$saved" "$FOLDER"; done',
    ),
    "actions/cache/save": ("path key", 'mkdir -p "$KEPT/caches" && cp -r "$FOLDER" "$KEPT/caches/$KEY"'),
    "actions/upload-artifact": (
        "name path include-hidden-files overwrite",
        '[ "$INCLUDE_HIDDEN_FILES" = true ] && mkdir -p "$KEPT/artifacts" '
        '&& cp -r "$(echo "$FOLDER" | head -n 1)" "$KEPT/artifacts/$NAME"',
    ),
}
"""For each action that ours uses, its inputs and a script. A script gets `path` as FOLDER."""


def mock_action(inputs, script):
    env = {
        name.replace("path", "folder").upper().replace("-", "_"): f"${{{{ inputs.{name} }}}}"
        for name in inputs
    }
    runs = {"using": "composite", "steps": [{"shell": "bash", "env": env, "run": script}]}
    return json.dumps(
        {"name": "mock", "inputs": {name: {"description": name} for name in inputs}, "runs": runs}
    )


def local_repositories(scratch):
    """Taken from the real file, so that a new `uses:` cannot be missed."""
    ours = scratch / "ours"
    for folder in ("skill_eval", "requirements"):
        shutil.copytree(ROOT / folder, ours / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("action.yml", "entrypoint.py"):
        shutil.copy(ROOT / file, ours)
    yield f"--local-repository=OWNER/skill-eval@v1={ours}"
    for action, pin in re.findall(r"uses: (\S+)@(\S+)", (ours / "action.yml").read_text("utf-8")):
        inputs, script = MOCK_ACTIONS[action]
        write(scratch, {f"{action}/action.yml": mock_action(inputs.split(), script)})
        repository = "/".join(action.split("/")[:2])
        yield f"--local-repository={repository}@{pin}={scratch / repository}"


def run_act(scratch, repository, kept, script="greet"):
    if not WHEELHOUSE.is_dir():
        pytest.skip("there is no wheelhouse: run make test")
    if subprocess.run([need("unshare"), "--map-root-user", "--net", "true"]).returncode:
        pytest.skip("this user may not make a network namespace")
    options = [
        *("--platform=ubuntu-latest=-self-hosted", "--action-offline-mode", "--container-daemon-socket=-"),
        *("--no-cache-server", "--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"),
        *(f"--secret=GITHUB_TOKEN={TOKEN}", f"--secret=ANTHROPIC_API_KEY={KEY}"),
        *("--env=GITHUB_REPOSITORY=o/r", f"--env=KEPT={kept}", f"--eventpath={scratch / 'event.json'}"),
        *(
            "--env=PIP_NO_INDEX=1",
            f"--env=PIP_FIND_LINKS={WHEELHOUSE}",
            f"--env=PIP_CONFIG_FILE={os.devnull}",
        ),
        *local_repositories(scratch),
    ]
    isolated = [need("unshare"), "--map-root-user", "--net", sys.executable, "-m", "tests.github.offline_act"]
    environment = {
        **os.environ,
        "PATH": os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/sbin"]),
        "PYTHONPATH": str(ROOT),
        "ACT_DISABLE_VERSION_CHECK": "1",
        "DOCKER_HOST": f"unix://{scratch}/no-docker.sock",
    }
    command = [*isolated, script, need("act"), "pull_request", "--json", *options]
    done = subprocess.run(
        command, cwd=repository, env=environment, capture_output=True, text=True, timeout=280
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def entries_of(run):
    return [json.loads(line) for line in run["log"].splitlines() if line.startswith("{")]


def test_the_action_passes_then_fails_and_edits_its_comment(tmp_path):
    repository, kept = tmp_path / "repository", tmp_path / "kept"
    case = "prompt: Greet me\ncriteria: [Says hello]\n"
    files = {"skills/guide/SKILL.md": skill_md(), "skills/guide/evals/greet.yaml": case}
    commit(write(repository, files | {".github/workflows/evals.yml": WORKFLOW}))
    write(tmp_path, {"event.json": json.dumps(pull_request()), "kept/steps.json": "{}"})

    run = run_act(tmp_path, repository, kept)

    entries = entries_of(run)
    steps = json.loads((kept / "steps.json").read_text())
    outcomes = [steps.get(name, {}).get("outcome") for name in ("passing", "failing")]
    assert (outcomes, run["exit_code"]) == (["success", "failure"], 1), "\n".join(e["msg"] for e in entries)
    figures = ("status", "pass-rate", "passed", "total", "cases-run")
    assert [steps["passing"]["outputs"][name] for name in figures] == ["passed", "100.0", "1", "1", "1"]
    assert [steps["failing"]["outputs"][name] for name in figures] == ["failed", "0.0", "0", "1", "1"]

    assert [call["method"] for call in run["writes"]] == ["POST", "PATCH"]
    summaries = [entry["content"] for entry in entries if entry.get("command") == "summary"]
    (comment,) = run["comments"]
    assert comment["body"] == f"<!-- skill-eval: guide -->\n{summaries[-1]}"
    assert "Says farewell" in comment["body"]
    annotated = [entry["kvPairs"].get("file") for entry in entries if entry.get("command") == "error"]
    assert "skills/guide/evals/greet.yaml" in annotated

    uploaded = [json.loads(path.read_bytes()) for path in kept.glob("artifacts/*/results.json")]
    reused = {results["status"]: results["totals"]["reused"] for results in uploaded}
    assert reused == {"passed": 0, "failed": 1}, "the second use gets the first one's attempt from the cache"
    assert len(list(kept.glob("artifacts/*/report.html"))) == len(list(kept.glob("caches/*"))) == 2
    assert json.loads((kept / "first-results.json").read_text())["status"] == "passed"
    assert (kept / "before").read_text() == (kept / "after").read_text()
    for path in filter(Path.is_file, kept.rglob("*")):
        assert not re.search(f"{TOKEN}|{KEY}".encode(), path.read_bytes()), path


def test_a_failed_upload_leaves_a_passing_run_passed(tmp_path, monkeypatch):
    inputs, _ = MOCK_ACTIONS["actions/upload-artifact"]
    monkeypatch.setitem(MOCK_ACTIONS, "actions/upload-artifact", (inputs, "exit 1"))
    repository = write(tmp_path / "repository", skill() | {".github/workflows/evals.yml": ONE_USE})
    commit(repository)
    write(tmp_path, {"event.json": json.dumps(pull_request())})

    run = run_act(tmp_path, repository, tmp_path / "kept")

    entries = entries_of(run)
    assert run["exit_code"] == 0, "\n".join(entry["msg"] for entry in entries)
    warnings = [entry["arg"] for entry in entries if entry.get("command") == "warning"]
    assert any("could not be uploaded" in warning for warning in warnings)


@pytest.mark.slow
def test_the_team_plugin_passes_with_prepare_auto(tmp_path, monkeypatch):
    need("bwrap")
    need("socat")
    # The job's Python has none of the packages that the plugin declares.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "python"], check=True)
    monkeypatch.setenv("PATH", str(tmp_path / "python/bin"), prepend=os.pathsep)
    repository = tmp_path / "repository"
    shutil.copytree(TEAM_PLUGIN, repository / "team-plugin")
    workflow = ONE_USE + "          skill-path: team-plugin\n          prepare: auto\n"
    commit(write(repository, {".github/workflows/evals.yml": workflow}))
    write(tmp_path, {"event.json": json.dumps(pull_request())})

    run = run_act(tmp_path, repository, tmp_path / "kept", script="team-plugin")

    assert run["exit_code"] == 0, "\n".join(entry["msg"] for entry in entries_of(run))
    (results,) = tmp_path.glob("kept/artifacts/*/results.json")
    rates = {suite["name"]: suite["pass_rate"] for suite in json.loads(results.read_bytes())["suites"]}
    assert rates == {"commit-message": 100, "on-call": 100, "release-notes": 100}
