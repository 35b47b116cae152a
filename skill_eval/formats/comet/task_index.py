"""`tasks/index.yaml`, which lists a suite's tasks and gives them defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.loading.documents import read_tree
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Many, Unparsed, Words
from skill_eval.models.file_model import FileModel


class IndexEntry(FileModel):
    """Its defaults are parsed only for a task that needs them."""

    unknown_keys = "ignore"

    name: Words
    category: Unparsed | None = None
    default_treatments: Unparsed | None = None


class IndexFile(FileModel):
    unknown_keys = "ignore"

    tasks: Many[Unparsed] = ()
    """Each is an `IndexEntry`."""


@dataclass(frozen=True)
class Index:
    """Both mappings are by task name."""

    entries: dict[str, IndexEntry] = field(default_factory=dict)
    nodes: dict[str, Node] = field(default_factory=dict)

    def warn_of_differences(self, names: Mapping[Path, str], log: Diagnostics) -> None:
        """`names` has the name of the task in each folder. The index may use either."""
        if not self.nodes:
            return
        known = {*names.values(), *(folder.name for folder in names)}
        if absent := [name for name in self.nodes if name not in known]:
            more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
            message = f'there is no task folder for "{absent[0]}"{more}. Add or remove them.'
            log.warn(self.nodes[absent[0]], message)
        first_entry = next(iter(self.nodes.values()))
        for folder, name in names.items():
            if name not in self.nodes and folder.name not in self.nodes:
                log.warn(
                    first_entry, f'the task "{name}" is not listed, and runs all the same. List it here.'
                )


def read_index(path: Path, log: Diagnostics) -> Index:
    index = Index()
    if not path.exists():
        return index
    with log.catching():
        file = IndexFile.parse(read_tree(path), log) or IndexFile()
        for node in file.tasks:
            entry = None if node.is_null else IndexEntry.parse(node, log)
            if entry:
                index.entries[entry.name] = entry
                index.nodes[entry.name] = node
    return index
