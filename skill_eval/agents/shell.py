"""Reads a shell command line far enough to tell which programs it runs, with which words."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""
      (?P<blank>[ \t]+|\\\n)
    | (?P<comment>\#[^\n]*)
    | (?P<heredoc><<-?[ \t]*(?!<)(?P<quote>['"\\]?)(?P<end>[\w.-]+)['"]?)
    | (?P<redirect>\d*(?:[<>]&[\d-]+|&>>?|>>|>\||<<<|[<>](?!\()))
    | (?P<separator>[<>]\(|[;&|()\n])
    | (?P<word>(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|[^\s;&|()<>'"\\`])+)
    | (?P<unreadable>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)""", re.DOTALL)
_SUBSTITUTION = re.compile(r"\$\(((?:[^()]|\([^()]*\))*)\)|`([^`]*)`")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_KEYWORDS = frozenset({"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"})


@dataclass
class CommandLine:
    commands: list[list[str]] = field(default_factory=list)
    """Each simple command's words, unquoted, without assignments and redirections. Substitutions included."""
    written: list[str] = field(default_factory=list)
    """Files that output is redirected to."""
    readable: bool = True
    """False if some of it was not understood, so that it may run more than is listed."""


def parse(text: str) -> CommandLine:
    line = CommandLine()
    words: list[str] = []
    heredocs: list[re.Match[str]] = []
    redirect, position, text = "", 0, text + "\n"
    while token := _TOKEN.match(text, position):
        position, kind = token.end(), token.lastgroup
        if kind == "word":
            _add_substitutions(line, _QUOTED.sub(lambda quoted: quoted[2] or "", token[0]))
            _add_word(line, words, redirect, _unquote(token[0]))
            redirect = ""
        elif kind == "redirect":
            redirect = "" if re.search(r"&[\d-]", token[0]) else token[0]
        elif kind == "heredoc":
            heredocs.append(token)
        elif kind == "separator":
            line.commands += [words] if words and words[0] != "for" else []
            words = []
            while token[0] == "\n" and heredocs:
                position = _skip_heredoc(line, text, position, heredocs.pop(0))
        line.readable &= kind != "unreadable"
    return line


def _unquote(word: str) -> str:
    return _QUOTED.sub(
        lambda found: found[1] or found[3] or re.sub(r'\\([$`"\\])', r"\1", found[2] or ""), word
    )


def _add_word(line: CommandLine, words: list[str], redirect: str, word: str) -> None:
    if redirect:
        line.written += [word] if ">" in redirect and word != "/dev/null" else []
    elif words or not (word in _KEYWORDS or _ASSIGNMENT.match(word)):
        words.append(word)


def _add_substitutions(line: CommandLine, text: str) -> None:
    for found in _SUBSTITUTION.finditer(text):
        inner = parse(found[1] or found[2] or "")
        line.commands += inner.commands
        line.written += inner.written
        line.readable &= inner.readable
    line.readable &= not re.search(r"\$\(|`", _SUBSTITUTION.sub("", text))


def _skip_heredoc(line: CommandLine, text: str, start: int, opening: re.Match[str]) -> int:
    end = re.compile(rf"^\t*{re.escape(opening['end'])}$", re.MULTILINE).search(text, start)
    if not opening["quote"]:
        _add_substitutions(line, text[start : end.start() if end else None])
    return end.end() if end else len(text)
