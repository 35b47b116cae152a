"""The ways in which a step talks to the runner: the log, annotations, outputs and the summary."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TextIO

from skill_eval.models.base import Source
from skill_eval.reports.console import printable, write_line
from skill_eval.reports.text import clip
from skill_eval.system.git import repository_root

SUMMARY_BYTES = 1_000_000
"""GitHub drops a step's whole summary past 1 MiB."""
_ANNOTATION_CHARACTERS = 2000

Level = Literal["error", "warning", "notice"]


@dataclass(frozen=True)
class Annotation:
    level: Level
    message: str
    title: str = "skill-eval"
    source: Source | None = None


class WorkflowCommands:
    def __init__(self, environ: Mapping[str, str], stream: TextIO) -> None:
        self._environ = environ
        self.stream = stream

    def log(self, text: str) -> None:
        write_line(text, self.stream)

    def annotate(self, annotation: Annotation) -> None:
        properties = {"title": annotation.title}
        if source := annotation.source:
            properties |= {"file": _in_repository(source.file), "line": str(source.line or 1)}
        listed = ",".join(f"{name}={self._escape_property(value)}" for name, value in properties.items())
        message = self._escape_message(clip(annotation.message, _ANNOTATION_CHARACTERS))
        print(f"::{annotation.level} {listed}::{message}", file=self.stream, flush=True)

    def set_outputs(self, outputs: Mapping[str, str]) -> None:
        delimiter = uuid.uuid4().hex  # Random, so that no value can end itself and set another output.
        lines = []
        for name, value in outputs.items():
            if "\n" in value or "\r" in value:
                lines.append(f"{name}<<{delimiter}\n{value}\n{delimiter}\n")
            else:
                lines.append(f"{name}={value}\n")
        self._append("GITHUB_OUTPUT", "".join(lines))

    def summarise(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown)

    def _append(self, variable: str, text: str) -> None:
        if path := self._environ.get(variable):
            try:
                with Path(path).open("a", encoding="utf-8", errors="replace", newline="\n") as file:
                    file.write(text)
            except OSError as error:
                self.annotate(Annotation("warning", f"{variable} could not be written: {error}"))

    def _escape_message(self, text: str) -> str:
        return printable(text, self.stream).replace("%", "%25").replace("\n", "%0A")

    def _escape_property(self, text: str) -> str:
        return self._escape_message(text).replace(":", "%3A").replace(",", "%2C")


def _in_repository(file: Path) -> str:
    """GitHub places an annotation by its path in the repository, wherever that was checked out."""
    root = repository_root(file)
    return (file.resolve().relative_to(root) if root else file).as_posix()
