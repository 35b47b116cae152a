"""Field types that several of Comet's files use."""

import re
from typing import Annotated

from skill_eval.models.document import Node
from skill_eval.models.file_fields import workspace_path
from skill_eval.models.located import from_file


def read_artifact(node: Node) -> str:
    return workspace_path(node.with_text(node.words.removeprefix("/workspace/")))


def read_folder_name(node: Node) -> str:
    if not re.fullmatch(r"[\w@][\w.@ +-]{0,99}", node.words):
        raise node.wrong("a folder's name, with no slash")
    return node.words


Artifact = Annotated[str, from_file(read_artifact)]
"""A path in the workspace, which a container calls `/workspace`."""
FolderName = Annotated[str, from_file(read_folder_name)]
