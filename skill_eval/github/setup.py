"""What `action.yml` must know before the run: where things go, what they are called, and what to install."""

import re
import secrets
import tempfile
from collections.abc import Mapping
from pathlib import Path

from skill_eval import loading
from skill_eval.agents import AGENTS
from skill_eval.agents.npm_agent import NpmAgent
from skill_eval.github.inputs import ActionInputs
from skill_eval.models.suite import Catalog
from skill_eval.settings import Settings
from skill_eval.system.files import digest_bytes

SCOPE = ("agent", "case", "model", "shard", "tag", "treatment")
"""Steps that differ in one of these, or in their path, run different trials and so keep separate stores."""


def prepare(inputs: ActionInputs, flags: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    """The outputs of the preparing step."""
    home = Path(environ.get("RUNNER_TEMP") or tempfile.gettempdir()) / "skill-eval"
    # Nothing else tells apart two uses in one job, or two jobs of a matrix.
    unique = secrets.token_hex(3)
    scope = _scope(inputs, flags)
    cache_prefix = f"skill-eval-store-{environ.get('RUNNER_OS', '')}-{scope}-"
    store = ""
    agents: set[str] = set()
    if not inputs.merge:
        if not flags.no_cache:
            store = str(flags.cache_dir or home / f"store-{scope}")
        agents = _agents_in(loading.load(inputs.skill_path, flags, environ))
    return {
        "out": "" if _claim_first_use(home) else str(home / f"out-{unique}"),
        "store": store,
        "cache-prefix": cache_prefix,
        "cache-key": f"{cache_prefix}{environ.get('GITHUB_RUN_ID', '')}-{unique}",
        "artifact-name": _artifact_name(inputs, flags, scope, unique),
        "codex": "true" if "codex" in agents else "",
        "npm-packages": _npm_packages(agents, flags),
        "ripgrep": "true" if "opencode" in agents else "",
    }


def _scope(inputs: ActionInputs, flags: Settings) -> str:
    chosen = [inputs.skill_name, *(path.as_posix() for path in inputs.skill_path)]
    if flags.triggers_only:
        chosen.append("triggers-only")
    if flags.targets:
        chosen.append("targets")  # Not their names, so that adding a model keeps the trials of the others.
    return digest_bytes(repr([chosen, [getattr(flags, name) for name in SCOPE]]).encode())[:12]


def _claim_first_use(home: Path) -> bool:
    """A later use in the job gets its own folder, so that the first one's `results-path` stays true."""
    try:
        (home / "used").mkdir(parents=True)
    except FileExistsError:
        return False
    return True


def _artifact_name(inputs: ActionInputs, flags: Settings, scope: str, unique: str) -> str:
    name = re.sub(r"[^\w.-]+", "-", inputs.artifact_name or f"skill-eval-{inputs.name}")[:150]
    if flags.shard:
        if flags.targets:
            scope = digest_bytes(repr([scope, flags.models, flags.agents]).encode())[:12]
        # The same on every attempt, so that a shard that is run again replaces itself.
        return f"{name}-shard-{flags.shard.replace('/', '-of-')}-{scope}"
    return name if inputs.artifact_name else f"{name}-{unique}"


def _agents_in(catalog: Catalog) -> set[str]:
    names = set()
    for suite in catalog.suites:
        for case in suite.cases:
            own = case.agent_config.agent
            names.update([own] if own else suite.settings_for(case).agent_names)
            names.update(filter(None, (each.agent_config.agent for each in suite.variants + case.variants)))
    return names


def _npm_packages(agents: set[str], flags: Settings) -> str:
    """`agent-path` stands for the program of the agent that `agent` names, and for no other."""
    packages = []
    for name in sorted(agents & AGENTS.built_in.keys()):
        agent = AGENTS[name]
        if issubclass(agent, NpmAgent) and not (flags.agent_path and name == flags.agent):
            packages.append(agent.package)
    return " ".join(packages)
