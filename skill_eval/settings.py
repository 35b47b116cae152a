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

GROUPS = {
    "What to run": ("case", "tag", "treatment", "triggers_only", "skip_invalid", "shard", "dry_run"),
    "The gate": ("pass_threshold", "gate", "min_lift", "fail_on_weakened_evals"),
    "The agent": ("agent", "agent_path", "agent_command", "model", "timeout", "activation", "siblings"),
    "Permissions": (
        "allowed_tools",
        "disallowed_tools",
        "permission_mode",
        "pass_env",
        "sandbox",
        "container",
    ),
    "The workspace": ("prepare", "ignore", "keep_workspace"),
    "Grading": ("judge_provider", "judge_model", "simulator_prompt", "profile"),
    "Comparing": (
        "trials",
        "baseline",
        "live_baseline",
        "base_ref",
        "variant",
        "models",
        "agents",
        "subject",
        "ranking",
    ),
    "Time and money": ("jobs", "max_retries", "retry_delay", "max_cost", "no_cache", "cache_dir"),
    "Output": ("out", "export", "append", "suggest", "verbose", "debug"),
}
"""The settings, under the headings that `--help` and the manual give them."""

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


def _option(default: Any, description: str, **options: Any) -> Any:
    return Field(default, description=description, **options)


class Settings(FrozenModel):
    """One layer of options. It remembers which were given, so that layers can be stacked with `over`."""

    case: fields.Entries = _option(
        (),
        "Run only these cases. Give `SUITE/CASE`, or a case's id or name, with `*` as a wildcard.",
        examples=["tf-guide/001-*"],
    )
    tag: fields.Entries = _option((), "Run only the cases that have one of these tags.")
    treatment: fields.Entries = _option(
        (), "Run only these variants, out of those that a suite declares. Use `*` as a wildcard."
    )
    triggers_only: bool = _option(
        False,
        "Test only which skill each prompt loads. The whole library is installed, and the judge is "
        "not asked.",
    )
    skip_invalid: bool = _option(
        False, "Run the valid cases and report the invalid ones as skipped, instead of refusing to start."
    )
    shard: fields.Shard | None = _option(
        None,
        "Split the cases into N parts, and run only part I. `skill-eval merge` joins the results.",
        examples=["2/4"],
    )
    dry_run: bool = _option(
        False, "Run nothing. Show which trials would run or be reused, and estimate the cost."
    )

    pass_threshold: fields.Share = _option(
        0.8, "Fail a suite whose pass rate is below this share.", examples=["90%"]
    )
    gate: Literal["rate", "cases"] = _option(
        "rate",
        "Choose what must reach the pass threshold: the pass rate of the assertions (`rate`), or the "
        "share of cases that passed (`cases`).",
    )
    min_lift: fields.Points | None = _option(
        None,
        "Fail a suite unless the skill beats the baseline by at least this many percentage points.",
        examples=[20],
    )
    fail_on_weakened_evals: bool = _option(
        False, "Fail if a change since the base branch may have made the evals easier to pass."
    )

    agent: str = _option(
        "claude-code", f"Run this agent. Choose `{'`, `'.join(AGENTS.built_in)}` or one from a plugin."
    )
    agent_path: Path | None = _option(
        None, "Start the agent from this program file, instead of the one that skill-eval would use."
    )
    agent_command: str | None = _option(
        None,
        "Run this command line as the agent. It applies when `agent` is `command`.",
        examples=["./my-agent --fast"],
    )
    model: str | None = _option(None, "Have the agent use this model instead of its default.")
    timeout: fields.Duration = _option(
        120.0,
        "Give the agent this much time for each trial. An agent that runs out of time fails the trial.",
        examples=["5m"],
    )
    activation: fields.Activation = _option(
        "natural",
        "Let the agent decide whether to load the skill (`natural`), or load the skill for it (`forced`).",
    )
    siblings: bool = _option(
        False, "Also install the skills that are beside the one under test, so that the agent has to choose."
    )

    allowed_tools: fields.ToolRules = _option(
        (),
        "Let the agent use these tools. Write each as a permission rule of Claude Code.",
        examples=["Read,Bash(kubectl get:*)"],
    )
    disallowed_tools: fields.ToolRules = _option(
        (), "Deny the agent these tools, in addition to those that the cases and `eval-config.yaml` deny."
    )
    permission_mode: fields.PermissionMode | None = _option(None, "Run Claude Code in this permission mode.")
    pass_env: fields.Names = _option(
        (), "Pass these environment variables on to the trials. Use `*` as a wildcard.", examples=["TF_VAR_*"]
    )
    sandbox: Literal["auto", "on", "off"] = _option(
        "auto",
        "Choose whether the agent's commands run in a sandbox. With `auto`, they do in cases that let "
        "the agent run any command.",
    )
    container: Literal["auto", "docker", "podman", "off"] = _option(
        "auto",
        "Use this container engine for cases that have a Dockerfile. With `off`, they run without a "
        "container.",
    )

    prepare: str | None = _option(
        None,
        "Run this command to install what the skill needs. With `auto`, skill-eval installs the "
        "packages that the skill declares.",
        examples=["npm ci"],
    )
    ignore: fields.Entries = _option(
        (),
        "Do not count changes to these paths in the workspace. The usual cache folders are always ignored.",
        examples=["dist/,*.log"],
    )
    keep_workspace: bool = _option(
        False, "Keep the workspace of each trial that did not pass, so that you can look at it."
    )

    judge_provider: Provider = _option(
        "anthropic",
        "Send the requests of the judge and the simulated user to Claude (`anthropic`), or to the "
        "chat completions server at `OPENAI_BASE_URL` (`openai`).",
    )
    judge_model: str = _option(
        "claude-sonnet-5-6", "Use this model to grade criteria and to play the simulated user."
    )
    simulator_prompt: Path | None = _option(
        None, "Replace the simulated user's instructions with the text of this file."
    )
    profile: fields.Profile | None = _option(
        None, "Grade every case with this scorecard too. Scorecards come from the Comet format."
    )

    trials: fields.Trials | None = _option(
        None,
        "Run each case this many times. The default is 1, or 4 when a flag asks for a comparison. "
        "With `auto`, trials are added until the comparison is clear, up to 10.",
    )
    baseline: bool = _option(False, "Also run each case without the skill, and compare the results.")
    live_baseline: bool = _option(
        False, "Run the baseline even for cases that get your real credentials, such as those of `kubectl`."
    )
    base_ref: str | None = _option(
        None,
        "Also run each case with the skill as it is at the merge base with this git ref, and compare "
        "the results.",
        examples=["main"],
    )
    variant: fields.Entries = _option(
        (),
        "Add a variant with this name. It uses the skill, or the folder of agent configuration, at "
        "this path.",
        examples=["lite=skills/tf-guide-lite"],
    )
    models: Models = _option(
        (),
        "Run the cases with and without the skill on each of these models, and show which skills are "
        "still needed.",
        examples=["sonnet,opus"],
    )
    agents: Agents = _option(
        (),
        "Run each suite on each of these agents, and show the results in one table.",
        examples=["claude-code,codex=gpt-5"],
    )
    subject: str | None = _option(
        None,
        "Let this variant decide whether the suite passes. The default is `with-skill`, or else the "
        "second variant that the suite declares.",
    )
    ranking: Annotated[
        RankingWeights, BeforeValidator(fields.parse_weights, json_schema_input_type=RankingWeights | str)
    ] = _option(
        RankingWeights.model_construct(correctness=0.6, cost=0.28, duration=0.12),
        "Rank the variants by these weights. You can weigh `correctness`, `cost`, `duration`, "
        "`tokens` and `quality`.",
    )

    jobs: int = _option(8, "Run this many trials at once.", ge=1)
    max_retries: int = _option(
        3, "Try a trial at most this many times when the harness breaks. The first try counts as one.", ge=0
    )
    retry_delay: fields.Delay = _option(
        10.0, "Wait this long before the first retry, twice as long before the second, and so on."
    )
    max_cost: fields.Dollars | None = _option(
        None, "Stop spending when the cost reaches this many US dollars.", examples=[2.5]
    )
    no_cache: bool = _option(False, "Do not reuse earlier attempts and grades, and do not cache new ones.")
    cache_dir: Path | None = _option(
        None, "Keep the cache in this folder. The default is `skill-eval` in your user's cache folder."
    )

    out: Path = _option(Path(".skill-eval"), "Write the results, reports and trials to this folder.")
    export: Exports = _option(
        (),
        "Also write the results in these formats. `report` and `evals-results` are written beside the "
        "evals, and a plugin can add more.",
    )
    append: bool = _option(False, "Add to an earlier `evals-results` export instead of replacing it.")
    suggest: bool = _option(
        False,
        "Ask the judge to suggest changes to the skill from the failed trials, and print its suggestions.",
    )
    verbose: bool = _option(
        False, "Print every table, failure and warning, and a line for every trial.", exclude=True
    )
    debug: bool = _option(False, "Log each step to stderr. Secrets are redacted.", exclude=True)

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
        if not weaker.model_fields_set:
            return self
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
