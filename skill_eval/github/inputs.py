"""The action's inputs: its own, and one for each field of `Settings`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationError

from skill_eval import loading
from skill_eval.errors import InputError
from skill_eval.github.secret_inputs import INPUT_PREFIX
from skill_eval.loading.skill import SKILL_FILES
from skill_eval.models.base import FrozenModel
from skill_eval.settings import Settings

_KEYS = (
    "anthropic_api_key",
    "claude_code_oauth_token",
    "openai_api_key",
    "copilot_github_token",
    "cursor_api_key",
)
"""Each becomes the variable of the same name."""


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


Paths = Annotated[tuple[Path, ...], BeforeValidator(_lines)]


class ActionInputs(FrozenModel):
    """The action's own inputs. The others are the settings of `run`."""

    skill_path: Paths = (Path(),)
    skill_name: str = ""
    changed_only: bool = False
    compare_triggers: bool = True
    merge: Paths = ()
    history_branch: str = ""
    anthropic_api_key: str = Field("", repr=False)
    claude_code_oauth_token: str = Field("", repr=False)
    openai_api_key: str = Field("", repr=False)
    copilot_github_token: str = Field("", repr=False)
    cursor_api_key: str = Field("", repr=False)
    github_token: str = Field("", repr=False)
    post_comment: bool = True
    pr_number: int | None = Field(None, gt=0)
    upload_viewer: bool = True
    artifact_name: str = ""
    python_packages: str = ""
    """A step of `action.yml` has installed them by now."""
    node_version: str = "22"

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> Self:
        try:
            return cls.model_validate(_given(cls.model_fields, environ))
        except ValidationError as error:
            problems = []
            for each in error.errors():
                name = str(each["loc"][0])
                # Any text is valid for the inputs that are neither this number nor a boolean.
                fix = "Write a pull request's number." if name == "pr_number" else "Write true or false."
                problems.append(f'{_spell(name)}: "{each["input"]}" is not valid. {fix}')
            raise InputError(*problems) from None

    @property
    def name(self) -> str:
        """What the comment and the artifact are called. It must not depend on which skills happen to run."""
        return " ".join(self.skill_name.split()) or ", ".join(map(_name_of, self.skill_path))

    def trial_environ(self, environ: Mapping[str, str]) -> dict[str, str]:
        """The job's own environment and the models' keys, with no other input."""
        own = {name: value for name, value in environ.items() if not name.startswith(INPUT_PREFIX)}
        # Where `action.yml` installs Copilot and OpenCode. The job's later steps keep their own PATH.
        installed = Path(environ.get("RUNNER_TEMP", ""), "skill-eval", "npm", "node_modules", ".bin")
        if installed.is_absolute() and installed.is_dir():
            own["PATH"] = os.pathsep.join([str(installed), own.get("PATH", os.defpath)])
        return own | {name.upper(): key for name in _KEYS if (key := getattr(self, name))}


def read_flags(environ: Mapping[str, str]) -> Settings:
    return loading.read_settings(_given(Settings.model_fields, environ), _spell)


def find_secrets(environ: Mapping[str, str]) -> list[str]:
    """The keys and the token among the inputs, even if another input is invalid."""
    return list(_given((*_KEYS, "github_token"), environ).values())


def _given(names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    """An empty input is one that was left out."""
    return {name: text for name in names if (text := environ.get(INPUT_PREFIX + name.upper(), "").strip())}


def _spell(name: str) -> str:
    return f"input {name.replace('_', '-')}"


def _name_of(path: Path) -> str:
    folder = path.parent if path.name in SKILL_FILES else path
    return folder.name or Path(os.path.realpath(path)).name  # `.` has no name of its own.
