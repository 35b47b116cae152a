"""Checks `SKILL.md` against the Agent Skills specification, and finds its links to missing files."""

import codecs
import difflib
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import yaml

from skill_eval.errors import InputError
from skill_eval.loading.documents import parse_yaml
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.skill import skill_file
from skill_eval.models.base import Problem
from skill_eval.models.document import Node, source

Finding = tuple[int | None, str]
"""A line and what is wrong on it."""

_SPECIFIED = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
# The reference validator refuses these, but Claude Code or Cursor reads them, so they are no mistake.
_CLIENT_FIELDS = (
    "agent",
    "argument-hint",
    "arguments",
    "background",
    "color",
    "context",
    "disable-model-invocation",
    "disallowed-tools",
    "effort",
    "hooks",
    "icon",
    "model",
    "paths",
    "shell",
    "user-invocable",
    "when_to_use",
)
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_MOST_LINES = 500

_FRONTMATTER = re.compile(r"---[ \t]*(\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_EXAMPLE = re.compile(
    r"^[ \t>]*(?P<fence>`{3,}|~{3,})[^`\n]*$.*?(?:^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)|<!--.*?(?:-->|\Z)",
    re.DOTALL | re.MULTILINE,
)
_CODE_SPAN = re.compile(r"(`{1,3})[^\n]*?\1")
_LINK = re.compile(
    r"(?:\]\(\s*|^ {0,3}\[[^\]^\n]+\]:[ \t]*(?=\S+[ \t]*$))(?:<([^>\n]+)>|((?:[^\s()]|\([^\s()]*\))+))",
    re.MULTILINE,
)
_BUNDLED_PATH = re.compile(r"`(?:\./)?((?:references|scripts|assets)/[\w./-]+\.\w+)`")
# `../utils.js` may be an example from the user's code, while a document outside is meant to be read.
_OUTSIDE_PATH = re.compile(r"(?<![\w./(])((?:\.\./)+[\w./-]+\.md)\b|\$\{CLAUDE_SKILL_DIR\}/([\w./-]+\.\w+)")
_NOT_A_FILE_HERE = re.compile(r"^[\w+.-]+:|^[/~]|[{}<>$*]|\.\.\.")


def lint_skill(folder: Path) -> list[Problem]:
    path = skill_file(folder)
    if path is None:
        return []
    return [
        Problem(source=source(path, line), message=message, severity="warning")
        for line, message in _lint_file(path)
    ]


def _lint_file(path: Path) -> Iterator[Finding]:
    text = read_text(path)
    if path.read_bytes().startswith(codecs.BOM_UTF8):
        yield 1, "the file starts with a byte order mark, so Codex skips the skill. Save it as plain UTF-8."
    yield from lint_text(path, text)


def lint_text(path: Path, text: str) -> Iterator[Finding]:
    """As if the `SKILL.md` at `path` held this text."""
    yield from _lint_frontmatter(path, text)
    lines = len(text.splitlines())
    if lines > _MOST_LINES:
        yield None, f"{lines} lines, and the specification advises {_MOST_LINES}. Move detail to references/."
    yield from missing_links(path.parent, text)


def missing_links(folder: Path, text: str) -> Iterator[Finding]:
    for line, target in _links(folder, text):
        # Not Path.exists, which raises for a name that is too long.
        if not os.path.exists(folder / target):  # noqa: PTH110
            yield line, f'"{target}" does not exist. Add the file, or fix the path.'


def _lint_frontmatter(path: Path, text: str) -> Iterator[Finding]:
    head = _FRONTMATTER.match(text)
    if not head:
        yield 1, 'the file does not start with frontmatter. Put name and description between "---" lines.'
        return
    invalid = list(_lint_yaml(head[1]))
    yield from invalid
    try:
        fields = parse_yaml(head[1], path).mapping
    except InputError as error:
        if not invalid:  # Otherwise the same mistake would be reported twice.
            for problem in error.problems:
                yield problem.source.line, problem.message
        return
    yield from _lint_text_fields(fields)
    yield from _lint_description(fields.get("description"))
    yield from _lint_name(fields.get("name"), path.parent)
    yield from _lint_metadata(fields.get("metadata"))
    yield from _lint_unknown_fields(fields)


def _lint_yaml(head: str) -> Iterator[Finding]:
    """Our own reader repairs an unquoted colon. Other programs drop the skill over it."""
    try:
        yaml.compose(head, Loader=yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it cannot be parsed"
        yield (
            mark.line + 1 if mark else 1,
            f"the frontmatter is not valid YAML ({cause}), so some agents skip the skill. Quote the value.",
        )


def _lint_text_fields(fields: dict[str, Node]) -> Iterator[Finding]:
    for key in ("name", "description"):
        if key not in fields:
            yield 1, f'the frontmatter has no "{key}", which is required. Add one.'
    for key in ("license", "allowed-tools"):
        node = fields.get(key)
        if node and isinstance(node.value, dict):
            yield node.line, f'"{key}" is a mapping. Write it as one line of text.'
    for key, longest in _LONGEST.items():
        node = fields.get(key)
        if node is None:
            continue
        length = len(node.value.strip()) if isinstance(node.value, str) and not node.is_null else 0
        if length == 0:
            yield node.line, f'"{key}" is empty or is not text. Write 1 to {longest} characters.'
        elif length > longest:
            yield node.line, f'"{key}" has {length} characters, and the limit is {longest}. Shorten it.'


def _lint_description(node: Node | None) -> Iterator[Finding]:
    if node and isinstance(node.value, str) and re.search("[<>]", node.value):
        yield node.line, 'the description has "<" or ">", which Anthropic\'s validator refuses. Use words.'


def _lint_name(node: Node | None, folder: Path) -> Iterator[Finding]:
    if not node or not isinstance(node.value, str) or not node.value.strip():
        return
    # macOS may store an accented letter of a folder's name as two characters.
    name = unicodedata.normalize("NFKC", node.value.strip())
    folder_name = unicodedata.normalize("NFKC", folder.name.strip())
    if name != name.lower() or not all(word.isalnum() for word in name.split("-")):
        yield (
            node.line,
            f'name "{name}" is not valid. Use lowercase letters, digits and single inner hyphens.',
        )
    if name != folder_name:
        yield node.line, f'name "{name}" differs from its folder, "{folder_name}". Rename one of them.'


def _lint_metadata(node: Node | None) -> Iterator[Finding]:
    if not node or node.is_null:
        return
    if not isinstance(node.value, dict):
        yield node.line, '"metadata" is not a mapping. Write it as "key: text" lines.'
    elif nested := [key for key, value in node.value.items() if not value.is_scalar]:
        yield node.line, f'"metadata" takes only text, and "{nested[0]}" is a list or mapping. Flatten it.'


def _lint_unknown_fields(fields: dict[str, Node]) -> Iterator[Finding]:
    known = _SPECIFIED + _CLIENT_FIELDS
    for key, node in fields.items():
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.85)
            fix = f'Did you mean "{close[0]}"?' if close else 'Move it under "metadata".'
            yield node.line, f'"{key}" is not a field of the specification. {fix}'


def _links(folder: Path, text: str) -> Iterator[tuple[int, str]]:
    """Each file that the prose points to, with its line."""
    # Code blocks and comments become blank lines, so that the line numbers hold.
    prose = _EXAMPLE.sub(lambda example: "\n" * example[0].count("\n"), text)
    for number, line in enumerate(prose.split("\n"), start=1):
        for target in dict.fromkeys(_targets(folder, line)):
            yield number, target


def _targets(folder: Path, line: str) -> Iterator[str]:
    for bracketed, plain in _LINK.findall(_CODE_SPAN.sub("", line)):
        target = unquote(re.split("[#?]", bracketed or plain)[0])
        # `[text](url)` is a placeholder.
        if re.search("[./]", target) and not _NOT_A_FILE_HERE.search(target):
            yield target
    for target in _BUNDLED_PATH.findall(line):
        # `scripts/x.sh` may be the user's, if the skill has no such folder.
        if (folder / target.split("/")[0]).is_dir():
            yield target
    for upward, in_skill in _OUTSIDE_PATH.findall(line):
        yield upward or in_skill
