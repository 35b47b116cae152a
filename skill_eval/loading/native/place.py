import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.loading.native.skill_lookup import surroundings
from skill_eval.loading.reading import Diagnostics, Node, existing, read, read_text, read_tree, script
from skill_eval.loading.reading.scripts import missing_parts
from skill_eval.models.config import WorkspaceFile
from skill_eval.models.script import Script


@dataclass
class ParseContext:
    """Where one case or variant is written, and what is known so far of its workspace."""

    file: Path
    skill: Path | None
    inputs: set[Path] = field(default_factory=set)
    """Gathers the files that it copies, runs or reads, which are then no case files themselves."""
    log: Diagnostics = field(default_factory=Diagnostics)
    prompt: str = ""
    fixture: Path | None = None
    files: tuple[WorkspaceFile, ...] = ()

    @property
    def is_json(self) -> bool:
        return self.file.name.lower().endswith((".json", ".jsonl"))

    def bases(self) -> list[Path]:
        """Where a path to copy may start from, likeliest first."""
        folder, skill = self.file.parent, [self.skill] if self.skill else []
        nearest = [*skill, folder] if self.is_json else [folder, *skill]
        return list(dict.fromkeys([*nearest, *surroundings(folder)]))

    def input_file(self, node: Node) -> Path:
        path = existing("file")(node)
        self.inputs.add(path)
        return path

    def read_tree(self, node: Node) -> Node:
        return read_tree(self.input_file(node))

    def read_text(self, node: Node) -> str:
        return read_text(self.input_file(node))

    def read_script(self, node: Node) -> Script:
        found = script(read.words(node), self.file.parent, self._in_workspace)
        self.inputs.update(found.sources)
        for path in missing_parts(found.run, self.file.parent):
            self.log.warn(node, f'there is no "{path}" beside this file. Add it, or mend its name.')
        return found

    def _in_workspace(self, path: str) -> bool:
        """A file that the prompt names is the agent's to write, even if a right answer lies beside the case."""
        if self.fixture and os.path.lexists(self.fixture / path):
            return True
        if any(f"{path}/".startswith(f"{file.path}/") for file in self.files):
            return True
        return re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w-])", self.prompt) is not None
