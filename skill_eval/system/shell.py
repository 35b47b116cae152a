"""Reads a shell command line far enough to tell which programs it runs, with which words."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

KEYWORDS = frozenset({"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"})

_TOKEN = re.compile(
    r"""
      (?P<blank>[ \t]+|\\\n)
    | (?P<comment>\#[^\n]*)
    | (?P<heredoc><<-?[ \t]*(?!<)(?P<quote>['"\\]?)(?P<end>[\w.-]+)['"]?)
    | (?P<duplicate>\d*[<>]&[\d-]+)
    | (?P<redirect>\d*(?:&>>?|>>|>\||<<<|[<>](?!\()))
    | (?P<separator>&&|\|\||[<>]\(|[;&|()\n])
    | (?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|[^\s;&|()<>'"\\`])+)
    | (?P<unreadable>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'(?P<single>[^']*)'|"(?P<double>(?:\\.|[^"\\])*)"|\\(?P<escaped>.)""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\((?P<parenthesized>(?:[^()]|\([^()]*\))*)\)|`(?P<backticked>[^`]*)`")
_QUOTED_OR_SUBSTITUTION = re.compile(f"{_QUOTED.pattern}|{_SUBSTITUTION.pattern}", re.DOTALL)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_STEP_ENDS = ("&&", "||", ";", "\n")


class Token(NamedTuple):
    kind: str
    """A group of `_TOKEN`, or a here-document's `body`, or its `quoted_body`, in which nothing is expanded."""
    text: str


@dataclass
class CommandLine:
    commands: list[list[str]] = field(default_factory=list)
    """Each simple command's words, unquoted, without assignments and redirections. Substitutions included."""
    written: list[str] = field(default_factory=list)
    """Files that output is redirected to."""
    readable: bool = True
    """False if some of it was not understood, so that it may run more than is listed."""


def tokenize(text: str) -> Iterator[Token]:
    """The tokens' texts, joined, are `text` again."""
    heredocs: list[re.Match[str]] = []
    position = 0
    while token := _TOKEN.match(text, position):
        if token["heredoc"]:
            heredocs.append(token)
        # Here-documents start on the next line, and the command ends only after them.
        if token[0] == "\n" and heredocs:
            opening = heredocs.pop(0)
            closing = re.compile(rf"^\t*{re.escape(opening['end'])}$", re.MULTILINE).search(text, token.end())
            end = closing.end() if closing else len(text)
            yield Token("quoted_body" if opening["quote"] else "body", text[position:end])
            position = end
        else:
            yield Token(str(token.lastgroup), token[0])
            position = token.end()


def parse(text: str) -> CommandLine:
    line = CommandLine()
    words: list[str] = []
    redirect = ""
    for token in [*tokenize(text + "\n"), Token("separator", "")]:
        if token.kind == "word":
            # Of what is quoted, only the text in double quotes is expanded.
            _add_substitutions(line, _QUOTED.sub(lambda quoted: quoted["double"] or "", token.text))
            _add_word(line, words, redirect, unquote(token.text))
            redirect = ""
        elif token.kind == "redirect":
            redirect = token.text
        elif token.kind == "duplicate":  # As in 2>&1, which names no file.
            redirect = ""
        elif token.kind == "body":
            _add_substitutions(line, token.text)
        elif token.kind == "separator":
            if words and words[0] != "for":
                line.commands.append(words)
            words = []
        elif token.kind == "unreadable":
            line.readable = False
    return line


def split_steps(text: str) -> list[str]:
    """The pipelines that run one after another, each as typed, with the separator and blanks that follow it."""
    steps = [""]
    ended = False
    for token in tokenize(text):
        if ended and token.text.strip():
            steps.append("")
            ended = False
        steps[-1] += token.text
        if token.text in _STEP_ENDS:
            ended = True
    return steps


def unquote(word: str) -> str:
    def content(quoted: re.Match[str]) -> str:
        if quoted["double"] is not None:
            return re.sub(r'\\([$`"\\])', r"\1", quoted["double"])
        return quoted["single"] or quoted["escaped"] or ""

    return _QUOTED.sub(content, word)


def rewrite_substitutions(word: str, rewrite: Callable[[str], str]) -> str:
    """`word`, with `rewrite` applied to the command of each substitution that stands outside quotes."""

    def replace(found: re.Match[str]) -> str:
        if found["parenthesized"]:
            return f"$({rewrite(found['parenthesized'])})"
        if found["backticked"]:
            return f"`{rewrite(found['backticked'])}`"
        return found[0]

    return _QUOTED_OR_SUBSTITUTION.sub(replace, word)


def _add_word(line: CommandLine, words: list[str], redirect: str, word: str) -> None:
    if redirect:
        if ">" in redirect and word != "/dev/null":
            line.written.append(word)
    elif words or not (word in KEYWORDS or _ASSIGNMENT.match(word)):
        words.append(word)


def _add_substitutions(line: CommandLine, text: str) -> None:
    for found in _SUBSTITUTION.finditer(text):
        inner = parse(found["parenthesized"] or found["backticked"] or "")
        line.commands += inner.commands
        line.written += inner.written
        if not inner.readable:
            line.readable = False
    # What is left is a substitution that is not closed, or is nested too deeply to be matched.
    if re.search(r"\$\(|`", _SUBSTITUTION.sub("", text)):
        line.readable = False
