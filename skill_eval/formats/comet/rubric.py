"""What a task, a treatment and a manifest can each say about the scorecard."""

from dataclasses import dataclass, replace
from typing import get_args

from skill_eval.loading.reading import Fields, Node, read, workspace_path
from skill_eval.models.fields import Profile

words = read.each(read.words)


def artifact(node: Node) -> str:
    """A path in the workspace, which a container calls `/workspace`."""
    return workspace_path(replace(node, value=read.words(node).removeprefix("/workspace/")))


artifacts = read.each(artifact)


def profile(node: Node) -> Profile:
    names: tuple[Profile, ...] = get_args(Profile)
    return read.choice(*names)(node)


@dataclass(frozen=True)
class Rubric:
    profile: Profile | None = None
    required_skills: tuple[str, ...] = ()
    expected_artifacts: tuple[str, ...] = ()
    require_skill_invocation: bool = False

    def over(self, weaker: "Rubric") -> "Rubric":
        return replace(weaker, **{name: value for name, value in vars(self).items() if value})


def read_rubric(fields: Fields) -> Rubric:
    return Rubric(
        profile=fields.get("profile", profile),
        required_skills=fields.get("required_skills", words) or (),
        expected_artifacts=fields.get("expected_artifacts", artifacts) or (),
        require_skill_invocation=fields.get("require_skill_invocation", read.flag, False),
    )
