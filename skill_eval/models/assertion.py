"""What should hold of a trial: a criterion for the judge, or a check. The checks are in `checks/`."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar

from pydantic import Field

from skill_eval.models.document import Node
from skill_eval.models.file_fields import Number, Words, some_entries
from skill_eval.models.file_model import FileModel, InFile, UnknownKeys
from skill_eval.models.script import Script
from skill_eval.models.spelling import canonical


class Assertion(FileModel):
    """A subclass's `type` defaults to its name in snake case, and its shorthand to its first required field."""

    unknown_keys: ClassVar[UnknownKeys] = "error"  # An option that is ignored would change what is checked.
    spellings = {
        "label": "name",
        "description": "name",
        "points": "weight",
        "texts": "text",
        "value": "text",
        "values": "text",
        "regex": "pattern",
        "file": "path",
        "paths": "path",
        "cmd": "run",
        "exit_code": "exit",
        "tools": "tool",
    }

    needs_workspace: ClassVar[bool] = False
    """It looks at the workspace, so it cannot be graded from a stored attempt."""
    needs_tool_calls: ClassVar[bool] = False
    one_per: ClassVar[str | None] = None
    """A field that a file may give a list for, to get one assertion for each entry."""

    type: Annotated[str, InFile.NEVER] = ""
    id: Words = Field(
        "",
        description="Identify the assertion by this text, which is unique in the case. By default, criteria are "
        "`c1`, `c2` and so on, and checks are `k1`, `k2` and so on.",
    )
    name: Words | None = Field(None, description="Show this name for the assertion in reports.")
    weight: Number = Field(
        1,
        description="Give the assertion this weight in the trial's score. With 0, it is shown but not counted.",
    )
    compared: bool = Field(
        True,
        description="Count the assertion in a comparison with no skill. Write `false` for one that only the skill "
        "could meet.",
    )
    line: Annotated[int | None, InFile.NEVER] = None

    def describe(self) -> str:
        """What holds when it passes, as a sentence for reports."""
        options = [
            f"{name}={value}" for name, value in self if name in self.model_fields_set - {"type", *LABELS}
        ]
        return f"{self.type}: {', '.join(options)}" if options else self.type

    @property
    def label(self) -> str:
        return self.name or self.describe()

    @property
    def commands(self) -> tuple[Script, ...]:
        """The shell commands that it runs."""
        return ()

    @property
    def tool_names(self) -> tuple[str, ...]:
        """The tools whose calls it looks for."""
        return ()

    @property
    def expected_texts(self) -> tuple[str, ...]:
        """The texts that it looks for in the output. A prompt that holds them all gives the answer away."""
        return ()

    def expand(self) -> tuple["Assertion", ...]:
        """The assertions that are graded in its place. Two spellings of one check so share their stored grades."""
        return (self,)

    def labels(self) -> dict[str, Any]:
        """Its id, name and weight, for `expand` to give to an assertion of another class."""
        return {name: value for name, value in self.stated().items() if name in LABELS}

    @classmethod
    def is_shorthand(cls, node: Node) -> bool:
        """Whether the value under its name in a file is that of one field, and not a mapping of its fields."""
        return not isinstance(node.value, dict)

    @classmethod
    def split(cls, node: Node) -> list[Node]:
        """The entries of the `one_per` field."""
        return some_entries(node)

    def model_post_init(self, context: Any, /) -> None:
        if not self.type:
            self.__dict__["type"] = canonical(self.__class__.__name__)  # The model is frozen.

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        own = {
            field.alias or name: field
            for name, field in cls.model_fields.items()
            if name not in (*LABELS, "type")
        }
        candidates = [key for key, field in own.items() if field.is_required()] or list(own)
        if cls.shorthand not in candidates:
            cls.shorthand = next(iter(candidates), None)


LABELS = frozenset({"id", "name", "weight", "compared", "line"})
"""The fields of an assertion that do not change its verdict."""

ABOUT_SKILL = (
    "Show the judge the skill's text, and how the agent used it. By default, skill-eval guesses "
    "from the wording whether the criterion needs that."
)


class Criterion(Assertion):
    """The judge grades this statement.

    Example: judge: Recommends for_each rather than count
    """

    one_per = "text"

    text: Words = Field(description="Have the judge grade this statement.")
    scaled: bool = Field(
        False, description="Have the judge give a score from 0 to 1, and not only a pass or a failure."
    )
    context: Words | None = Field(None, description="Tell the judge what a good answer is, or where to look.")
    judge_model: Words | None = Field(None, description="Grade this criterion with this model.")
    about_skill: bool | None = Field(None, description=ABOUT_SKILL)

    @property
    def wording(self) -> str:
        """All that the judge is told of it."""
        return f"{self.text}\n{self.context or ''}"

    def describe(self) -> str:
        return self.text


def join_wording(criteria: Iterable[Criterion]) -> str:
    """The text in which to look for the files and commands that they name."""
    return "\n".join(each.wording for each in criteria)
