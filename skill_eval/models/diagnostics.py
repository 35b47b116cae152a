"""Collects what is wrong with the input, so that every problem is reported at once."""

from contextlib import AbstractContextManager

from skill_eval.errors import InputError
from skill_eval.models.base import Problem
from skill_eval.models.document import Node


class Diagnostics:
    """The problems of one case or one file."""

    def __init__(self) -> None:
        self._problems: dict[Problem, None] = {}

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(sorted(self._problems, key=lambda each: (each.source.file, each.source.line or 0)))

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self._problems)

    def add(self, *problems: Problem) -> None:
        self._problems.update(dict.fromkeys(problems))

    def error(self, node: Node, message: str) -> None:
        self.add(node.problem(message))

    def warn(self, node: Node, message: str) -> None:
        self.add(node.problem(message, "warning"))

    def warn_ungraded(self, node: Node, key: str, message: str) -> None:
        self.add(node.problem(message, "warning").model_copy(update={"ungraded": key}))

    def warn_if_cut(self, node: Node) -> None:
        if node.comment:
            self.warn(
                node, f'YAML reads "{node.comment[:40]}" as a comment. Put the text in quotes to keep it.'
            )
        children = node.value if isinstance(node.value, list) else node.mapping.values()
        for inner in children:
            self.warn_if_cut(inner)

    def catching(self) -> AbstractContextManager[None]:
        """Note what a reader raises, and go on after the block."""
        return _Catching(self)

    def note(self, error: InputError) -> None:
        if not error.problems:
            raise error
        self.add(*error.problems)


class _Catching:
    """A class, since it is entered for every assertion and `contextmanager` takes three times as long."""

    def __init__(self, log: Diagnostics) -> None:
        self._log = log

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, InputError):
            return False
        self._log.note(error)
        return True
