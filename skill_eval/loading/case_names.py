"""What `--case` takes: `SUITE/CASE` as it is printed, a case's id or name alone, or a glob of either."""

import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote

from skill_eval.english import join_names
from skill_eval.models.fields import split_list
from skill_eval.models.spelling import nearest
from skill_eval.models.suite import Case, Suite
from skill_eval.models.targets import name_on_target
from skill_eval.settings import Settings


class CaseNames:
    """The names of the cases in some suites. Both halves may hold slashes, so a name is never split."""

    def __init__(self, suites: Sequence[Suite], flags: Settings) -> None:
        self._suites = suites
        self._suite_names = {suite.name: _names_of(suite, flags) for suite in suites}
        self._cases = [case for suite in suites for case in suite.cases]
        self._full = dict.fromkeys(
            _full_name(name, case.id)
            for suite in suites
            for name in self._suite_names[suite.name]
            for case in suite.cases
        )
        self._by_pieces = {split_list(name): name for name in self._full}
        self._most_pieces = max(map(len, self._by_pieces), default=1)

    def rejoin(self, entries: Sequence[str]) -> list[str]:
        """The option is split at commas. This puts a name that holds one together again."""
        rest = tuple(map(normalize_name, entries))
        joined = []
        while rest:
            counts = range(min(len(rest), self._most_pieces), 1, -1)
            count = next((each for each in counts if rest[:each] in self._by_pieces), 1)
            joined.append(self._by_pieces[rest[:count]] if count > 1 else rest[0])
            rest = rest[count:]
        return joined

    def selects(self, entry: str, suite: Suite, case: Case) -> bool:
        return any(self._selects(entry, name, case) for name in self._suite_names[suite.name])

    def _selects(self, entry: str, suite: str, case: Case) -> bool:
        # The page's links percent-encode a name.
        for spelling in (entry, normalize_name(unquote(entry))):
            if spelling in self._full:
                # Not a glob, even if it has a `?` or a `[` in it.
                return spelling in (_full_name(suite, case.id), case.id, case.name)
        names = [normalize_name(case.id), normalize_name(case.name)]
        # Without a slash it is about the case alone: `tf-*` must not take in every case of `tf-guide`.
        if "/" in entry:
            # A suite's name is taken as it is printed, even if it looks like a glob.
            own_part = entry.removeprefix(_full_name(suite, ""))
            if own_part != entry and any(matches_glob(name, own_part) for name in names):
                return True
            names += [_full_name(suite, name) for name in names]
        return any(matches_glob(name, entry) for name in names)

    def selects_any(self, entry: str) -> bool:
        return any(self.selects(entry, suite, case) for suite in self._suites for case in suite.cases)

    def suggest(self, entry: str) -> str:
        """A sentence on what to write in place of an entry that selects nothing."""
        if not self._full:
            return "No case is declared."
        meant = self._guess(entry)
        return f'Did you mean "{meant}"?' if meant else f"Choose from {join_names(self._full, 5)}."

    def _guess(self, entry: str) -> str | None:
        whole_suites = {suite.name: f"{suite.name}/*" for suite in self._suites if suite.cases}
        if entry.rstrip("/") in whole_suites:
            return whole_suites[entry.rstrip("/")]
        # A trial's name goes on after its case's, and a suite's may start with more folders in another run.
        for name in sorted(self._full, key=len, reverse=True):
            if entry.startswith((f"{name}/", f"{name} ")) or entry.endswith(f"/{name}"):
                return name
        if "/" in entry:
            known = [*self._full, *whole_suites.values()]
        else:
            known = [*(case.id for case in self._cases), *(case.name for case in self._cases)]
        if meant := nearest(entry, known):
            return meant
        part = entry.strip("*").casefold()
        if meant := next((name for name in known if part and part in name.casefold()), None):
            return meant
        return whole_suites.get(nearest(entry, whole_suites) or "")


def matches_glob(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob)


def _names_of(suite: Suite, flags: Settings) -> list[str]:
    """Its own, and those that it is printed with under `models` or `agents`."""
    targets = flags.over(suite.settings).targets
    return [suite.name, *(name_on_target(suite.name, target.name) for target in targets)]


def _full_name(suite: str, case: str) -> str:
    return normalize_name(f"{suite}/{case}")


def normalize_name(name: str) -> str:
    """A file's name on macOS may hold an accent as two characters, where a keyboard gives one.

    A name copied from a comment has an invisible gap after an `@`, which keeps GitHub from linking it.
    """
    return unicodedata.normalize("NFC", name).replace("\N{ZERO WIDTH SPACE}", "")
