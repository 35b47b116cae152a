"""JavaScript's regular expressions, rewritten so that the `regex` package finds the same matches."""

import re

_LINE_BREAKS = r"\n\r\u2028\u2029"
# In JavaScript, \d, \w and \b know only ASCII, and \s is this list.
_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_SETS = {"d": "0-9", "w": "A-Za-z0-9_", "s": _SPACES}
_ANYTHING = r"[\s\S]"
_ESCAPE = r"""\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}
    |u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|k<\w+>|[upP]\{[\w=]+\}|\d+|.)"""
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\{{\d+(?:,\d*)?\}}|\(\?<\w|.", re.VERBOSE | re.DOTALL)
_MEMBER = re.compile(rf"{_ESCAPE}|.", re.VERBOSE | re.DOTALL)


def translate(pattern: str, flags: str = "") -> str:
    """Raises `ValueError` for a flag or a construct that cannot be carried over."""
    if unknown := set(flags) - set("dgimsuvy"):
        raise ValueError(f'"{min(unknown)}" is not a JavaScript flag. Use d, g, i, m, s, u, v or y')
    body = "".join(_translate_token(token, flags) for token in _TOKEN.findall(pattern))
    if "y" in flags:
        body = rf"\G(?:{body})"
    return f"(?i){body}" if "i" in flags else body


def _translate_token(token: str, flags: str) -> str:
    if token.startswith("[") and len(token) > 1:
        return _translate_class(token[1:-1], flags)
    if token.startswith("\\") and len(token) > 1:
        return _translate_outer_escape(token[1:], flags)
    if token.startswith("(?<"):
        return f"(?P<{token[3:]}"
    by_line = "m" in flags
    return {
        ".": _ANYTHING if "s" in flags else f"[^{_LINE_BREAKS}]",
        "^": f"(?<![^{_LINE_BREAKS}])" if by_line else "^",
        "$": f"(?![^{_LINE_BREAKS}])" if by_line else r"\Z",
        # A brace that counts nothing is a plain one, where `regex` would read {,2} or the fuzzy {e}.
        "{": r"\{",
    }.get(token, token)


def _translate_outer_escape(name: str, flags: str) -> str:
    if name.lower() in _SETS:
        members = _SETS[name.lower()]
        return f"[^{members}]" if name.isupper() else f"[{members}]"
    if name in ("b", "B"):
        return rf"(?a:\{name})"
    if name.startswith("k<") or (name.isdecimal() and name[0] != "0"):
        group = name.removeprefix("k<").removesuffix(">")
        return rf"(?({group})\g<{group}>)"  # A group that took no part matches nothing, and does not fail.
    return _translate_character(name, flags)


def _translate_class(members: str, flags: str) -> str:
    if "v" in flags and re.search(r"\[|--|&&|\\q", members):
        raise ValueError('set operations under the flag "v" are not supported. Use a lookahead')
    is_negated = members.startswith("^")
    tokens = _MEMBER.findall(members.removeprefix("^"))
    # A complement such as \W cannot be spelled inside a class, so it becomes an alternative to it.
    complements = [f"[^{_SETS[token[1].lower()]}]" for token in tokens if token in (r"\D", r"\W", r"\S")]
    plain = "".join(_translate_member(tokens, index, flags) for index in range(len(tokens)))
    if plain and not complements:
        return f"[^{plain}]" if is_negated else f"[{plain}]"
    alternatives = [f"[{plain}]", *complements] if plain else complements
    either = "|".join(alternatives) or "(?!)"  # An empty class matches nothing.
    # The alternatives may overlap, and a repeat must not try both for each character.
    return f"(?:(?!{either}){_ANYTHING})" if is_negated else f"(?>{either})"


def _translate_member(tokens: list[str], index: int, flags: str) -> str:
    token = tokens[index]
    if token == "-":
        ends = [tokens[near] for near in (index - 1, index + 1) if 0 <= near < len(tokens)]
        is_range = len(ends) == 2 and not any(re.fullmatch(r"(?i)\\[dws]", end) for end in ends)
        return "-" if is_range else r"\-"
    if len(token) == 1:
        return re.escape(token)
    name = token[1:]
    if name.lower() in _SETS:
        return _SETS.get(name, "")  # `_translate_class` adds the complements.
    return r"\x08" if name == "b" else _translate_character(name, flags)


def _translate_character(name: str, flags: str) -> str:
    """An escape that means the same inside a class and outside. An unknown one is the character itself."""
    if name[1:2] == "{" and ("u" in flags or "v" in flags):
        return re.escape(chr(int(name[2:-1], 16))) if name[0] == "u" else f"\\{name}"
    if re.fullmatch(r"u\w{4}\\u\w{4}", name):  # A surrogate pair.
        return bytes.fromhex(name[1:5] + name[7:]).decode("utf-16-be")
    if re.fullmatch(r"c[A-Za-z]", name):  # A control character, such as \cJ.
        return f"\\x{ord(name[1]) % 32:02x}"
    if re.fullmatch(r"[fnrtv]|u\w{4}|x\w{2}|\d+", name):
        return f"\\{name}"
    # With no flag "u", \u{3} is three times the letter u.
    return name if re.fullmatch(r"u\{\d+\}", name) else re.escape(name)
