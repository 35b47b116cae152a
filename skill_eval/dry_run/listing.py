"""Starts the real agent against the scripted model, to see what a plan's trials would be told about the skills."""

import dataclasses
import logging
import socket
from collections.abc import Hashable, Mapping
from pathlib import Path

from skill_eval import logs
from skill_eval.agents import create_agent
from skill_eval.agents.base import Agent, Capability
from skill_eval.errors import InputError, TrialError
from skill_eval.loading.assembly import assemble
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.listing import Listing, ListingObservation
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Catalog, Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.library import Library, find_skills
from skill_eval.runner.plan import Plan, build_plan
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.settings import Settings
from skill_eval.system import environment
from skill_eval.system.scratch import scratch_folder
from skill_eval.testing import Say, ScriptedModel
from skill_eval.workspace.factory import WorkspaceFactory

_logger = logging.getLogger(__name__)

_MOST_OBSERVED = 8
_TIMEOUT_S = 60
_PROMPT = "Say hello."
_NEED_CASES = ("case", "tag", "treatment", "variant", "subject", "shard", "base_ref", "max_cost")
"""Settings that choose among cases, compare them or limit them."""
_TO_START_A_PROGRAM = (
    "PATH SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT CLAUDE_CODE_GIT_BASH_PATH LD_LIBRARY_PATH"
)
_KEPT = (
    *("agent", "model", "plugins", "config_dir", "overlay", "fixture", "files", "read_only_dirs"),
    *("only_tools", "disallowed_tools", "withheld_skill", "triggers_only"),
)
"""The fields of a trial that can change its listing. All that runs something or holds a secret is left out."""


def observe_plan(plan: Plan, environ: Mapping[str, str]) -> list[ListingObservation]:
    """One for each different listing among the `triggers-only` trials, the most used first. Raises nothing."""
    groups: dict[Hashable, list[PlannedTrial]] = {}
    for planned in plan.trials:
        if planned.config.triggers_only and planned.variant.name == planned.suite.subject:
            groups.setdefault(_listing_key(planned.config, plan.agents[planned.key]), []).append(planned)
    suites: dict[ListingObservation, dict[str, None]] = {}
    for number, trials in enumerate(sorted(groups.values(), key=len, reverse=True)):
        if number < _MOST_OBSERVED:
            observation = _observe(trials[0], plan.agents[trials[0].key], environ)
        else:
            error = (
                f"Only {_MOST_OBSERVED} different set-ups are observed at once. Choose others with --case."
            )
            observation = ListingObservation(trials[0].config.agent, (), None, error)
        suites.setdefault(observation, {}).update(dict.fromkeys(each.suite.name for each in trials))
    return [dataclasses.replace(observation, suites=tuple(names)) for observation, names in suites.items()]


def observe_library(
    catalog: Catalog, flags: Settings, environ: Mapping[str, str]
) -> list[ListingObservation]:
    """For skills with no evals, by planning one prompt of our own."""
    skills = Library(find_skills(catalog)).skills
    first = next((skill for skill in skills if skill.model_invocable), None)
    if first is None:
        raise InputError("Every skill here has disable-model-invocation, so the model is told of none.")
    log = Diagnostics()
    own = Suite(root=first.path or Path.cwd(), skill=first, cases=(Case(prompt=_PROMPT, expect_skill=True),))
    suites = assemble([("listing", own)], flags, log)
    if log.has_errors:
        raise InputError(*(problem for problem in log.problems if problem.severity == "error"))
    given = {name: value for name, value in suites[0].settings.given().items() if name not in _NEED_CASES}
    settings = Settings.model_construct(**given)
    if Capability.SHOW_TRIGGER not in create_agent(settings.agent, environ, settings.agent_path).capabilities:
        return [ListingObservation(settings.agent, (), None)]
    suite = suites[0].model_copy(update={"settings": settings, "variants": (), "subject": None})
    library = catalog.model_copy(update={"suites": (suite,), "untested": skills, "unread": ()})
    with scratch_folder() as scratch:
        return observe_plan(build_plan(library, settings, environ, scratch), environ)


def _listing_key(config: TrialConfig, agent: Agent) -> Hashable:
    """Equal for trials that are sent the same listing."""
    own_folder = Path(agent.skills_folder).parts[0]
    folders = filter(None, (config.fixture, config.overlay, *config.read_only_dirs))
    return (
        agent,
        agent.model_for(config),
        frozenset(
            (skill.plugin and skill.plugin.name, skill.folder_name, skill.description)
            for skill in config.skills
        ),
        (config.plugins, config.config_dir),
        tuple(folder for folder in folders if (folder / own_folder).exists()),
        tuple(file for file in config.files if Path(file.path).parts[:1] in ((), (own_folder,))),
        config.only_tools is None or "Skill" in config.only_tools,
        tuple(rule for rule in config.disallowed_tools if rule.startswith("Skill")),
        frozenset(environment.pick(config.env | config.agent_env, agent.listing_variables).items()),
    )


def _observe(planned: PlannedTrial, agent: Agent, environ: Mapping[str, str]) -> ListingObservation:
    name = planned.config.agent
    try:
        listing = _start_agent(planned, agent, environ)
    except (InputError, TrialError, OSError) as error:
        return ListingObservation(name, (), None, str(error))
    except Exception as bug:
        message = (
            f"skill-eval broke ({logs.describe_error(bug)}). Please report this. {logs.save_traceback(bug)}"
        )
        return ListingObservation(name, (), None, message)
    if listing:
        entries = tuple(sorted(listing.entries, key=lambda entry: entry.skill))
        listing = dataclasses.replace(listing, entries=entries)
    return ListingObservation(name, (), listing)


def _start_agent(planned: PlannedTrial, agent: Agent, environ: Mapping[str, str]) -> Listing | None:
    config = _listing_config(planned.config, agent, environ)
    with (
        socket.socket() as closed_port,
        ScriptedModel(lambda request: Say("Done.")) as model,
        WorkspaceFactory(environment.pick(environ, _TO_START_A_PROGRAM)) as workspaces,
        workspaces.open(planned.suite, planned.case, config, agent, planned.inputs) as workspace,
    ):
        closed_port.bind(("127.0.0.1", 0))
        workspace.trial_env.env |= _only_loopback(closed_port.getsockname()[1])
        _logger.debug("observing the listing of %s as for %s", config.agent, planned.label)
        listing = agent.observe_listing(workspace.config, workspace.trial_env, model.url)
        if listing and not model.requests:
            raise TrialError("The agent did not ask the scripted model. Check --agent-path.")
    return listing


def _listing_config(config: TrialConfig, agent: Agent, environ: Mapping[str, str]) -> TrialConfig:
    passed = {name: environ[name] for name in config.passed_env}
    return TrialConfig(prompt=_PROMPT, timeout=_TIMEOUT_S).model_copy(
        update={
            **{name: getattr(config, name) for name in _KEPT},
            "skill": config.skill and _without_servers(config.skill),
            "companions": tuple(map(_without_servers, config.companions)),
            "env": environment.pick(passed | config.env | config.agent_env, agent.listing_variables),
        }
    )


def _without_servers(skill: Skill) -> Skill:
    if not skill.plugin:
        return skill
    return skill.model_copy(update={"plugin": skill.plugin.model_copy(update={"mcp_servers": {}})})


def _only_loopback(closed_port: int) -> dict[str, str]:
    """Nothing listens at this proxy, so a request to any other host fails, whoever configured it."""
    proxies = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"), f"http://127.0.0.1:{closed_port}")
    variables = proxies | {"NO_PROXY": "127.0.0.1"}
    return variables | {name.lower(): value for name, value in variables.items()}
