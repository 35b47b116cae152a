"""Every option and its default, once. Flags, action inputs and `eval-config.yaml` keys derive from this."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from skill_eval.agents import AGENTS
from skill_eval.models import fields
from skill_eval.models.base import FrozenModel

PREPARE_AUTO = "auto"

_WIDENS_REACH = "a pull request could edit it to widen what trials can reach"
FLAGS_ONLY = {
    "pass_env": _WIDENS_REACH,
    "agent_path": _WIDENS_REACH,
    "sandbox": _WIDENS_REACH,
    "live_baseline": _WIDENS_REACH,
    "debug": "the log starts before any file is read",
}
"""The settings that are not read from `eval-config.yaml`, each with the reason."""

Exports = Annotated[
    tuple[Literal["report", "evals-results"], ...],
    BeforeValidator(fields.split_names, json_schema_input_type=list[str] | str),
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
    case: fields.Entries = _option((), "Run only cases whose id or name matches this glob.")
    tag: fields.Entries = _option((), "Run only cases with one of these tags.")
    treatment: fields.Entries = _option((), "Run these of a suite's declared variants; * is a wildcard.")
    skip_invalid: bool = _option(False, "Run the valid cases, and report the invalid ones as skipped.")
    shard: fields.Shard | None = _option(None, "Run part I of N of the cases, as I/N.")
    dry_run: bool = _option(False, "Show the trials to run and to reuse, with a cost estimate.")

    # The gate
    pass_threshold: fields.Share = _option(0.8, "Lowest pass rate that passes: 0.8, 80 or 80%.")
    gate: Literal["rate", "cases"] = _option(
        "rate", "Gate on the pass rate, or on the share of passed cases."
    )
    min_lift: fields.Points | None = _option(None, "Must be better than the baseline by this many points.")

    # The agent
    agent: str = _option("claude-code", f"The agent: {', '.join(AGENTS.built_in)}, or a plugin's name.")
    agent_path: Path | None = _option(None, "The agent's program, in place of the packaged one.")
    agent_command: str | None = _option(None, "The command line that the command agent runs.")
    model: str | None = _option(None, "The agent's model, in place of its own default.")
    timeout: fields.Duration = _option(120.0, "The agent's time for one trial: seconds, or 2m.")
    activation: fields.Activation = _option("natural", "Let the agent choose the skill, or load it by force.")
    siblings: bool = _option(False, "Install the neighbouring skills too.")

    # Its reach
    allowed_tools: fields.ToolRules = _option((), "Tools to grant, such as Read,Bash(kubectl get:*).")
    disallowed_tools: fields.ToolRules = _option((), "Tools to deny. Deny lists add up.")
    permission_mode: fields.PermissionMode | None = _option(None, "Claude Code's permission mode.")
    pass_env: fields.Names = _option((), "Environment variables to hand on to trials; * is a wildcard.")
    sandbox: Literal["auto", "on", "off"] = _option("auto", "Confine commands; auto does so for a bare Bash.")
    container: Literal["auto", "docker", "podman", "off"] = _option(
        "auto", "The engine for cases that have a Dockerfile."
    )

    # The workspace
    prepare: str | None = _option(
        None, "A command that installs what the skill needs; auto installs what it declares."
    )
    ignore: fields.Entries = _option((), "More paths that count as no change, besides the usual caches.")
    keep_workspace: bool = _option(False, "Keep the folder of each trial that did not pass.")

    # Grading
    judge_model: str = _option("claude-sonnet-5-6", "The model that grades criteria and plays the user.")
    simulator_prompt: Path | None = _option(None, "A file that replaces the simulated user's instructions.")
    profile: fields.Profile | None = _option(None, "Add this scorecard to every case.")

    # Comparing
    trials: fields.Trials | None = _option(None, "Trials a case, or auto. 1, or 4 with a comparison flag.")
    baseline: bool = _option(False, "Also run without the skill.")
    live_baseline: bool = _option(False, "Run without the skill even where a case holds live credentials.")
    base_ref: str | None = _option(None, "Also run the skill as it is at the merge base with this git ref.")
    variant: fields.Entries = _option((), "Also run a skill folder or an agent config folder, as NAME=PATH.")
    subject: str | None = _option(None, "The variant that gates.")
    ranking: Annotated[
        RankingWeights, BeforeValidator(fields.parse_weights, json_schema_input_type=RankingWeights | str)
    ] = _option(
        RankingWeights.model_construct(correctness=0.6, cost=0.28, duration=0.12),
        "Weights for ranking variants, as correctness=0.6,cost=0.28,duration=0.12.",
    )

    # Time and money
    jobs: int = _option(8, "Trials to run at once.", ge=1)
    max_retries: int = _option(3, "Tries in all for a trial that meets an infrastructure error.", ge=0)
    retry_delay: fields.Delay = _option(10.0, "Seconds before a retry, times the number of the try.")
    max_cost: fields.Dollars | None = _option(None, "Stop spending at this many US dollars.")
    no_cache: bool = _option(False, "Neither reuse nor keep attempts and grades.")
    cache_dir: Path | None = _option(None, "Where attempts and grades are kept for reuse.")

    # Output
    out: Path = _option(Path(".skill-eval"), "The folder for results, reports and trials.")
    export: Exports = _option((), "Also write files beside the evals: report, evals-results.")
    append: bool = _option(False, "Add to an evals-results export instead of clearing it.")
    suggest: bool = _option(False, "Add one Claude call's suggestions to the report export.")
    debug: bool = _option(False, "Log each step to stderr, with secrets redacted.", exclude=True)

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    def over(self, weaker: "Settings") -> "Settings":
        """These options, with the gaps filled from `weaker`. Deny lists add up."""
        given = self.given()
        if weaker.disallowed_tools:
            given["disallowed_tools"] = tuple(dict.fromkeys(weaker.disallowed_tools + self.disallowed_tools))
        return weaker.model_copy(update=given)

    @model_serializer(mode="wrap")
    def _store_only_what_was_given(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if name in self.model_fields_set}
