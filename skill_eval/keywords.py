"""The settings as keywords of `load` and `run`, for editors and type checkers. `settings.py` explains each."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Literal, TypedDict

from skill_eval.models.fields import Activation, PermissionMode, Profile
from skill_eval.models.providers import Provider

StrPath = str | PathLike[str]
Texts = str | Sequence[str]


class Keywords(TypedDict, total=False):
    """Each takes what its flag takes, or the same as a Python value. None leaves it unset."""

    case: Texts | None
    tag: Texts | None
    treatment: Texts | None
    triggers_only: bool | None
    skip_invalid: bool | None
    shard: str | None
    dry_run: bool | None

    pass_threshold: float | str | None
    gate: Literal["rate", "cases"] | None
    min_lift: float | None
    fail_on_weakened_evals: bool | None

    agent: str | None
    agent_path: StrPath | None
    agent_command: str | None
    model: str | None
    timeout: float | str | None
    activation: Activation | None
    siblings: bool | None

    allowed_tools: Texts | None
    disallowed_tools: Texts | None
    permission_mode: PermissionMode | None
    pass_env: Texts | None
    sandbox: Literal["auto", "on", "off"] | None
    container: Literal["auto", "docker", "podman", "off"] | None

    prepare: str | None
    ignore: Texts | None
    keep_workspace: bool | None

    judge_provider: Provider | None
    judge_model: str | None
    simulator_prompt: StrPath | None
    profile: Profile | None

    trials: int | Literal["auto"] | None
    baseline: bool | None
    live_baseline: bool | None
    base_ref: str | None
    variant: Texts | None
    models: Texts | None
    agents: Texts | None
    subject: str | None
    ranking: Mapping[str, float] | str | None

    jobs: int | None
    max_retries: int | None
    retry_delay: float | str | None
    max_cost: float | str | None
    no_cache: bool | None
    cache_dir: StrPath | None

    out: StrPath | None
    export: Texts | None
    append: bool | None
    suggest: bool | None
    verbose: bool | None
    debug: bool | None
