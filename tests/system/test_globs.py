import pytest

from skill_eval.errors import BrokenCaseError
from skill_eval.system import globs


@pytest.mark.parametrize(
    ("path", "glob", "expected"),
    [
        ("src/a.ts", "src/*.ts", True),
        ("src/x/a.ts", "src/*.ts", False),
        ("src/A.TS", "src/*.ts", False),
        ("a.ts", "**/*.{js,ts}", True),
        ("a.ts", "**.ts", True),
        ("src/x/a.ts", "src/**.ts", True),
        ("a.ts", "{**/a.ts,b}", True),
        ("tasks/x/a.md", "./tasks/**", True),
        ("tasks", "tasks/**", False),
        (".github/.a.yml", "**/*.yml", True),
        ("../keys/a", "**/keys/*", True),
        ("app/[id].tsx", "app/[id].tsx", True),
        ("[z-a].txt", "[z-a].txt", True),
        ("a\\b.txt", "a\\*.txt", True),
        ("!(a).txt", "!(a).*", True),
    ],
)
def test_a_path_is_matched_against_a_glob(path, glob, expected):
    assert globs.matches(path, glob) == expected


@pytest.mark.parametrize(
    ("path", "pattern", "expected"),
    [
        ("a/build/b.o", "build/", True),
        ("a/build/b.o", "/build", False),
        ("build/b.o", "/build", True),
        ("a/rebuild/b.o", "build", False),
        ("a/b.log", "*.log", True),
        ("a/b.log", "b.lo?", True),
        ("a/b.log", "[ab].log", True),
        ("a/b.log", "{a,b}.log", True),
        ("x/a/b.log", "a/*.log", False),
        ("app/[id]/page.tsx", "[id]", True),
    ],
)
def test_a_pattern_with_no_inner_slash_ignores_at_any_depth(path, pattern, expected):
    assert globs.is_ignored(path, [pattern]) == expected


@pytest.mark.parametrize(("glob", "name"), [("*a" * 30 + "b", "a"), ("**/a/" * 30 + "b", "a/")])
def test_a_glob_with_many_wildcards_is_answered(glob, name):
    assert not globs.matches(name * 60, glob)
    assert globs.matches(name * 60 + "b", glob)


def test_a_glob_with_too_many_alternatives_is_refused():
    with pytest.raises(BrokenCaseError, match="over 1,000 alternatives"):
        globs.matches("a", "{a,b}" * 60)


def test_a_match_that_takes_too_long_is_an_error(monkeypatch):
    monkeypatch.setattr(globs, "MATCH_TIME_S", 0)
    with pytest.raises(BrokenCaseError, match="Use fewer wildcards"):
        globs.matches("c" * 200, "*c" * 30 + "[!c]")
