"""Every option and its default, once. Flags, action inputs and `eval-config.yaml` keys derive from this."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from skill_eval.agents import AGENTS
from skill_eval.models import fields
from skill_eval.models.base import FrozenModel
from skill_eval.models.providers import Provider
from skill_eval.models.spelling import nearest
from skill_eval.models.targets import Agents, Models, Target
from skill_eval.plugins import Registry

PREPARE_AUTO = "auto"

_WIDENS_REACH = "a pull request could edit it to widen what trials can reach"
FLAGS_ONLY = {
    "pass_env": _WIDENS_REACH,
    "agent_path": _WIDENS_REACH,
    "sandbox": _WIDENS_REACH,
    "live_baseline": _WIDENS_REACH,
    "verbose": "one output covers every skill",
    "debug": "the log starts before any file is read",
}
"""The settings that are not read from `eval-config.yaml`, each with the reason."""

USER_INPUT = {"source": "user"}
"""The validation context for settings that a user gave. Stored ones may name a plugin that is not installed."""

REPORTERS: Registry[Any] = Registry(
    "skill_eval.reporters",
    {
        "report": "skill_eval.reports.exports.report",
        "evals-results": "skill_eval.reports.exports.evals_results",
    },
)
"""What `export` can name. A built-in one is a module with `check` and `write`, and a plugin is a function."""


def check_export_name(name: str) -> None:
    if name in REPORTERS:
        return
    if meant := nearest(name, REPORTERS):
        raise ValueError(f'unknown export "{name}". Did you mean "{meant}"? If not, install its plugin')
    raise ValueError(f'unknown export "{name}". Use one of {", ".join(REPORTERS)}, or install its plugin')


def _check_exports(names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    if info.context:  # `USER_INPUT`, or that of a file which is being parsed.
        for name in names:
            check_export_name(name)
    return names


Exports = Annotated[
    tuple[str, ...],
    BeforeValidator(fields.split_names, json_schema_input_type=list[str] | str),
    AfterValidator(_check_exports),
]


class RankingWeights(FrozenModel):
    """Relative weights: only their proportions matter."""

    correctness: float = Field(0, ge=0)
    cost: float = Field(0, ge=0)
    duration: float = Field(0, ge=0)
    tokens: float = Field(0, ge=0)
    quality: float = Field(0, ge=0)

    @model_validator(mode="after")
    def _weigh_something(self) -> Self:
        if not any(weight for _, weight in self):
            raise ValueError("every weight is 0. Give at least one, such as correctness=1")
        return self


def _option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(FrozenModel):
    """One layer of options. It remembers which were given, so that layers can be stacked with `over`."""

    # What to run
    case: fields.Entries = _option(
        (), "Run only these cases: SUITE/CASE, or a case's id or name. Use * as a wildcard."
    )
    tag: fields.Entries = _option((), "Run only the cases that have one of these tags.")
    treatment: fields.Entries = _option(
        (), "Run only these of the variants that a suite declares. Use * as a wildcard."
    )
    triggers_only: bool = _option(
        False, "Test only which skill each prompt loads, with the whole library installed and no judge."
    )
    skip_invalid: bool = _option(False, "Run the valid cases, and report the invalid ones as skipped.")
    shard: fields.Shard | None = _option(None, "Split the cases into N shards and run shard I, given as I/N.")
    dry_run: bool = _option(
        False, "Run nothing, and show which trials would run or be reused, with a cost estimate."
    )

    # The gate
    pass_threshold: fields.Share = _option(
        0.8, "Fail a suite whose pass rate is below this, given as 0.8, 80 or 80%."
    )
    gate: Literal["rate", "cases"] = _option(
        "rate",
        "Apply the pass threshold to the pass rate (rate) or to the share of cases that passed (cases).",
    )
    min_lift: fields.Points | None = _option(
        None, "Fail unless the skill beats the baseline by at least this many percentage points."
    )
    fail_on_weakened_evals: bool = _option(
        False, "Fail if a change since the base may have made the evals easier to pass."
    )

    # The agent
    agent: str = _option(
        "claude-code", f"Run this agent: {', '.join(AGENTS.built_in)}, or one from a plugin."
    )
    agent_path: Path | None = _option(None, "Run this program as the agent, instead of the packaged one.")
    agent_command: str | None = _option(None, "Run this command line when the agent is command.")
    model: str | None = _option(None, "Have the agent use this model instead of its default.")
    timeout: fields.Duration = _option(
        120.0, "Give the agent this long for each trial, in seconds or with a unit, such as 2m."
    )
    activation: fields.Activation = _option(
        "natural", "Let the agent decide whether to use the skill (natural), or always load it (forced)."
    )
    siblings: bool = _option(False, "Install the neighbouring skills too.")

    # Its reach
    allowed_tools: fields.ToolRules = _option(
        (), "Let the agent use these tools, such as Read,Bash(kubectl get:*)."
    )
    disallowed_tools: fields.ToolRules = _option(
        (), "Deny the agent these tools, in addition to those that the cases and config files deny."
    )
    permission_mode: fields.PermissionMode | None = _option(None, "Run Claude Code in this permission mode.")
    pass_env: fields.Names = _option((), "Pass these environment variables to trials. Use * as a wildcard.")
    sandbox: Literal["auto", "on", "off"] = _option(
        "auto",
        "Run the agent's commands in a sandbox. With auto, that is done for cases that allow any Bash command.",
    )
    container: Literal["auto", "docker", "podman", "off"] = _option(
        "auto", "Use this container engine for cases that have a Dockerfile."
    )

    # The workspace
    prepare: str | None = _option(
        None,
        "Run this command to install what the skill needs. With auto, the packages that it declares are installed.",
    )
    ignore: fields.Entries = _option(
        (), "Ignore changes to these paths in the workspace, as well as to the usual caches."
    )
    keep_workspace: bool = _option(False, "Keep the workspace of each trial that did not pass.")

    # Grading
    judge_provider: Provider = _option(
        "anthropic",
        "Send every question that is not the agent's to Claude (anthropic), "
        "or to the chat completions server at OPENAI_BASE_URL (openai).",
    )
    judge_model: str = _option(
        "claude-sonnet-5-6", "Use this model to grade criteria and to play the simulated user."
    )
    simulator_prompt: Path | None = _option(
        None, "Replace the simulated user's instructions with the text of this file."
    )
    profile: fields.Profile | None = _option(None, "Add this scorecard to every case.")

    # Comparing
    trials: fields.Trials | None = _option(
        None,
        "Run each case this many times: by default 1, or 4 with a flag that compares. "
        "With auto, trials are added until the comparison is clear, up to 10.",
    )
    baseline: bool = _option(False, "Also run each case without the skill, and compare.")
    live_baseline: bool = _option(False, "Run the baseline even for cases that are given live credentials.")
    base_ref: str | None = _option(
        None, "Also run the skill as it is at the merge base with this git ref, and compare."
    )
    variant: fields.Entries = _option(
        (), "Also run with this skill folder or agent config folder, given as NAME=PATH."
    )
    models: Models = _option(
        (),
        "Run each skill with and without itself on each of these models, and show which skills are still needed.",
    )
    agents: Agents = _option(
        (),
        "Run each suite on each of these agents, given as AGENT or AGENT=MODEL, and show them in one table.",
    )
    subject: str | None = _option(None, "Let this variant decide whether the suite passes.")
    ranking: Annotated[
        RankingWeights, BeforeValidator(fields.parse_weights, json_schema_input_type=RankingWeights | str)
    ] = _option(
        RankingWeights.model_construct(correctness=0.6, cost=0.28, duration=0.12),
        "Rank the variants by these weights, given as correctness=0.6,cost=0.28,duration=0.12.",
    )

    # Time and money
    jobs: int = _option(8, "Run this many trials at once.", ge=1)
    max_retries: int = _option(
        3, "Try a trial at most this many times in all when it hits an infrastructure error.", ge=0
    )
    retry_delay: fields.Delay = _option(
        10.0, "Wait this many seconds before a retry, multiplied by the number of tries so far."
    )
    max_cost: fields.Dollars | None = _option(None, "Stop spending at this many US dollars.")
    no_cache: bool = _option(False, "Do not reuse earlier attempts and grades, and do not cache new ones.")
    cache_dir: Path | None = _option(None, "Cache attempts and grades in this folder.")

    # Output
    out: Path = _option(Path(".skill-eval"), "Write the results, reports and trials to this folder.")
    export: Exports = _option(
        (), "Also write these exports: report or evals-results beside the evals, or a reporter from a plugin."
    )
    append: bool = _option(False, "Add to an earlier evals-results export instead of replacing it.")
    suggest: bool = _option(
        False, "Ask the judge once for suggestions from the failed trials, and print them."
    )
    verbose: bool = _option(
        False, "Print every table, failure and warning, and a line for every trial.", exclude=True
    )
    debug: bool = _option(False, "Log each step to stderr, with secrets redacted.", exclude=True)

    @property
    def targets(self) -> list[Target]:
        return [Target(model, model=model) for model in self.models] + [
            Target.from_agent_entry(entry) for entry in self.agents
        ]

    @property
    def agent_names(self) -> list[str]:
        """The agents that a case runs on, unless it names its own."""
        return list(dict.fromkeys(target.agent for target in self.targets if target.agent)) or [self.agent]

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    def over(self, weaker: "Settings") -> "Settings":
        """These options, with the gaps filled from `weaker`. Deny lists add up."""
        given = self.given()
        # A stronger layer that says what to run on replaces a weaker one's list.
        if weaker.models and (self.model or self.agents):
            given.setdefault("models", ())
        if weaker.agents and ("agent" in given or self.models):
            given.setdefault("agents", ())
        if weaker.disallowed_tools:
            given["disallowed_tools"] = tuple(dict.fromkeys(weaker.disallowed_tools + self.disallowed_tools))
        return weaker.model_copy(update=given)

    @model_serializer(mode="wrap")
    def _store_only_what_was_given(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if name in self.model_fields_set}
