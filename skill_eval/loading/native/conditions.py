"""The fields that a case and a variant share: what the agent is given."""

# os.path answers False where pathlib raises for an odd name.
# ruff: noqa: PTH110, PTH112, PTH113, PTH117

import json
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.reading import (
    Fields,
    Node,
    absolute,
    existing,
    fixture,
    read,
    read_tree,
    workspace_path,
)
from skill_eval.loading.reading.paths import posix_words, sealed
from skill_eval.loading.skill import skill_file
from skill_eval.models.config import Program, WorkspaceFile
from skill_eval.models.fields import PermissionMode
from skill_eval.models.spelling import canonical
from skill_eval.system.files import is_inside

_FILE_ALIASES = {
    "dest": "path",
    "to": "path",
    "source": "from",
    "src": "from",
    "contents": "content",
}
_PLAIN: dict[str, read.Reader[Any]] = {
    "agent": read.words,
    "agent_options": read.named(Node.data),
    "model": read.words,
    "system_prompt": read.words,
    "max_turns": read.integer(1),
    "max_budget_usd": read.dollars,
    "env": read.env,
    "agent_env": read.env,
    "plugins": read.each(existing("folder")),
    "config_dir": existing("folder"),
    "allowed_tools": read.tool_rules,
    "disallowed_tools": read.tool_rules,
    "only_tools": read.tool_rules,
    "permission_mode": read.choice(*get_args(PermissionMode)),
    "wants_shell": lambda node: "auto" if str(node.value).strip().lower() == "auto" else read.flag(node),
}


def read_conditions(fields: Fields, place: ParseContext) -> dict[str, Any]:
    """The `Conditions` that `fields` states. `place` learns what the workspace will hold."""
    given = fields.given(
        {
            **_PLAIN,
            "fixture": lambda node: _fixture(node, place),
            "mcp_config": lambda node: _mcp_config(node, place),
            "program": lambda node: _program(Fields(_command_line(node), place.log), place),
        }
    )
    files: list[WorkspaceFile] = []
    for node in fields.spellings("files"):
        place.log.warn_if_cut(node)
        with place.log.catching():
            files += read.each(lambda entry: _file(entry, place))(_as_entries(node))
    place.fixture, place.files = given.get("fixture"), tuple(files)
    return given | {"files": place.files}


def _fixture(node: Node, place: ParseContext) -> Path:
    path, folder = posix_words(node), place.file.parent
    bases = [folder, folder / "fixtures", *([place.skill] if place.skill else [])]
    return fixture(node, next((base for base in bases if os.path.isdir(base / path)), folder))


def _as_entries(node: Node) -> Node:
    """A mapping of paths to contents, as the list that it stands for."""
    if not node.mapping or "path" in map(canonical, node.mapping):
        return node
    entries = [
        Node(
            {"path": Node(path, node.document, content.line), "content": content}, node.document, content.line
        )
        for path, content in node.mapping.items()
    ]
    return Node(entries, node.document, node.line)


def _file(node: Node, place: ParseContext) -> WorkspaceFile:
    if node.is_scalar:
        return _copy(node, node, place)
    fields = Fields(node, place.log, _FILE_ALIASES)
    path, origin = fields.at("path") or fields.at("name"), fields.at("from")
    contents = fields.spellings("content", keep_null=True)
    fields.skip("name", "description")
    named = fields.get("named", read.flag, place.is_json)
    fields.finish()
    if path is None:
        raise node.error('a file needs a "path" in the workspace. Add it.')
    if contents and origin:
        raise node.error('a file takes "content" or "from", not both. Remove one.')
    if not contents:
        return _copy(path, origin or path, place).model_copy(update={"named": named})
    if workspace_path(path) == ".":
        raise read.wrong(path, "the name of a file")
    return WorkspaceFile(path=workspace_path(path), content=_content(contents[0]), named=named)


def _content(node: Node) -> str:
    if isinstance(node.value, str):
        return node.value
    return node.typed or json.dumps(node.data(), indent=2, ensure_ascii=False) + "\n"


def _copy(target: Node, origin: Node, place: ParseContext) -> WorkspaceFile:
    path, name = workspace_path(target), posix_words(origin)
    bases = place.bases()
    places = (*bases, place.file.parent / "files", place.file.parent / "fixtures")
    found = next((absolute(base / name) for base in places if os.path.exists(base / name)), None)
    if found is None:
        where = "beside this file, in the skill's folder or in a folder above"
        raise origin.error(f'"{name}" is not {where}. Add it, or give its text as {{path, content}}.')
    if found.is_relative_to(bases[-1]) and not any(is_inside(found, base) for base in bases):
        raise origin.error(f'"{name}" leads outside the repository. Put a copy beside this file.')
    if place.skill and found == skill_file(place.skill):
        place.log.warn(
            origin, f'"{name}" is the skill itself, so a run without the skill reads it too. Remove it.'
        )
    place.inputs.add(found)
    return WorkspaceFile(
        path=path, origin=sealed(origin, found) if found.is_dir() else found, named=place.is_json
    )


def _mcp_config(node: Node, place: ParseContext) -> dict[str, Any]:
    config = read_tree(place.input_file(node)) if node.is_scalar else node
    return read.named(Node.data)(config)


def _command_line(node: Node) -> Node:
    return node if node.mapping else Node({"argv": node}, node.document, node.line)


def _program(fields: Fields, place: ParseContext) -> Program:
    words = fields.need("argv", _argv, ())
    beside = {word: absolute(place.file.parent / word) for word in words if _looks_like_a_file(word)}
    own = {word: path for word, path in beside.items() if os.path.isfile(path)}
    options: dict[str, Callable[[Node], Any]] = {
        "prompt_via": read.choice("stdin", "env", "arg-file"),
        "prompt_env": read.words,
        "events_path": read.words,
        "aliases": read.env,
        "exit_is_result": read.flag,
    }
    program = Program(
        argv=tuple(str(own.get(word, word)) for word in words),
        sources=tuple(own.values()),
        **fields.given(options),
    )
    fields.finish("error")
    return program


def _looks_like_a_file(word: str) -> bool:
    return not os.path.isabs(word) and ("/" in word or "." in word)


def _argv(node: Node) -> tuple[str, ...]:
    words = read.parsed(shlex.split)(node) if node.is_scalar else read.texts(node)
    if not words:
        raise read.wrong(node, "a program and its arguments")
    return tuple(words)
