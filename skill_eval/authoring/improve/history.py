"""What earlier tries on a skill have used: the side that each prompt was on, and each confirmation.

It is kept both in `--out` and in the cache, so that it outlives either.
"""

import contextlib
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from skill_eval.models.base import FrozenModel
from skill_eval.models.improvement import SkillPart
from skill_eval.runner.cache import Cache
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.ownership import IMPROVE_HISTORY
from skill_eval.runner.store import Store, read_record
from skill_eval.settings import Settings
from skill_eval.system.files import write_atomically


class _SkillHistory(FrozenModel):
    held_out: dict[str, bool] = {}
    """By prompt key."""
    tries: dict[str, SkillPart] = {}
    finished: tuple[str, ...] = ()
    """The tries that came to an answer."""
    confirmations: dict[str, tuple[str, ...]] = {}
    """By its series, the keys of the prompts that each used."""

    def merge(self, other: "_SkillHistory") -> "_SkillHistory":
        return _SkillHistory(
            held_out=other.held_out | self.held_out,
            tries=other.tries | self.tries,
            finished=tuple(sorted({*self.finished, *other.finished})),
            confirmations=other.confirmations | self.confirmations,
        )


class _HistoryFile(FrozenModel):
    # `runner/ownership.py` recognises the file by these two fields.
    format: int = 1
    skill_histories: dict[str, _SkillHistory] = {}


class TryHistory:
    """Takes up the try that was left unfinished, or else starts a new one."""

    def __init__(self, skill: str, part: SkillPart, settings: Settings) -> None:
        self._skill = skill
        self._store = Store(settings.out)
        cache = Cache.open(settings).folder
        self._in_cache = cache / IMPROVE_HISTORY if cache else None
        self._history = _SkillHistory()
        for path in filter(None, (settings.out / IMPROVE_HISTORY, self._in_cache)):
            self._history = self._history.merge(_read(path).skill_histories.get(skill, _SkillHistory()))
        known = self._history
        unfinished = [
            name for name in known.tries if known.tries[name] == part and name not in known.finished
        ]
        self.try_id = unfinished[-1] if unfinished else uuid.uuid4().hex
        self._part = part
        self._series = ""

    @property
    def sides(self) -> Mapping[str, bool]:
        return self._history.held_out

    def count_earlier_uses(self, prompts: Collection[str]) -> int:
        earlier = [keys for series, keys in self._history.confirmations.items() if series != self._series]
        return sum(not set(keys).isdisjoint(prompts) for keys in earlier)

    def begin(self, sides: Mapping[str, bool]) -> None:
        self._add(_SkillHistory(held_out=dict(sides), tries={self.try_id: self._part}))

    def begin_confirmation(self, prompts: Collection[str], *design: object) -> str:
        """The series of its trials. Only the same comparison in the same try gets the same one, and so resumes."""
        self._series = CacheKeys().hash(self.try_id, sorted(prompts), *design)[:32]
        self._add(_SkillHistory(confirmations={self._series: tuple(sorted(prompts))}))
        return self._series

    def finish(self) -> None:
        self._add(_SkillHistory(finished=(self.try_id,)))

    def _add(self, news: _SkillHistory) -> None:
        self._history = self._history.merge(news)
        self._store.write_file(IMPROVE_HISTORY, self._added_to(self._store.folder / IMPROVE_HISTORY))
        if self._in_cache:
            with contextlib.suppress(OSError):  # The runner warns of a cache that cannot be written.
                write_atomically(self._in_cache, self._added_to(self._in_cache))

    def _added_to(self, path: Path) -> str:
        # Read again, since another skill may have been improved meanwhile.
        histories = _read(path).skill_histories
        own = self._history.merge(histories.get(self._skill, _SkillHistory()))
        return _HistoryFile(skill_histories=histories | {self._skill: own}).model_dump_json(indent=1) + "\n"


def _read(path: Path) -> _HistoryFile:
    return read_record(path, _HistoryFile) if path.is_file() else _HistoryFile()
