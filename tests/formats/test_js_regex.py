import pytest
import regex

from skill_eval.formats.plugin_eval.js_regex import translate

# The pattern, its flags, a text, and every match that JavaScript finds in it.
MATCHES = [
    (r"done$", "", "done\n", []),
    (r"^a$", "m", "a\r\na\u2028a", ["a", "a", "a"]),
    (r"a.b", "", "a\rb a-b", ["a-b"]),
    (r"a.b", "s", "a\nb", ["a\nb"]),
    (r"\d+", "", "٣4", ["4"]),
    (r"\w+", "", "café", ["caf"]),
    (r"\bcaf\b", "", "café", ["caf"]),
    (r"é", "i", "É", ["É"]),
    (r"\s", "", "\ufeff\x1c\x85", ["\ufeff"]),
    (r"[\w-]+", "", "a-é", ["a-"]),
    (r"[\w-.]+", "", "a-b.c,", ["a-b.c"]),
    (r"[^\W_]+", "i", "ks_é", ["ks"]),
    (r"[\s\S]+", "", "a\nb", ["a\nb"]),
    (r"[^\S\n]", "", "a \n", [" "]),
    (r"[^]", "", "\n", ["\n"]),
    (r"a[]", "", "a", []),
    (r"[[:a]+", "", "[:ab", ["[:a"]),
    (r"[a-c-e]+", "", "b-ed", ["b-e"]),
    (r"[+--]+", "", "+,-.", ["+,-"]),
    (r"[\b]", "", "b\b", ["\b"]),
    (r"a{e}", "", "b a{e}", ["a{e}"]),
    (r"a{,2}", "", "aa a{,2}", ["a{,2}"]),
    (r"a{2}", "", "aaa", ["aa"]),
    (r"(?<q>['\"]).\k<q>", "", "'a\" 'b'", ["'b'"]),
    (r"(a)?b\1", "", "b", ["b"]),
    (r"(?<!no-+)json", "", "no--json json", ["json"]),
    (r"\A\h\/\z", "", "Ah/z", ["Ah/z"]),
    (r"\p{Lu}\u{1F600}", "u", "É😀", ["É😀"]),
    (r"\p{L}", "", "a p{L}", ["p{L}"]),
    (r"\uD83D\uDE00", "", "😀", ["😀"]),
    (r"\x41\u0042\cJ", "", "AB\n", ["AB\n"]),
    (r"a", "y", "aaba", ["a", "a"]),
]


@pytest.mark.parametrize(("pattern", "flags", "text", "found"), MATCHES)
def test_a_pattern_finds_what_javascript_finds(pattern, flags, text, found):
    assert [match[0] for match in regex.finditer(translate(pattern, flags), text)] == found


@pytest.mark.parametrize(("pattern", "flags"), [("a", "x"), (r"[\w--a]", "v")])
def test_what_cannot_be_carried_over_is_refused(pattern, flags):
    with pytest.raises(ValueError, match="flag"):
        translate(pattern, flags)
