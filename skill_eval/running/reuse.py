"""Which earlier attempts a run may take over: those in the cache, and those of a run that was cut off."""

from collections.abc import Iterable

from skill_eval.domain.trial import Trial
from skill_eval.running.blobs import Blobs
from skill_eval.running.cache import Cache
from skill_eval.running.fairness import find_fault
from skill_eval.running.job import Job
from skill_eval.running.ledger import Ledger
from skill_eval.running.reach import reached_outside


class Reuse:
    def __init__(self, cache: Cache, resumed: Iterable[Trial] = ()) -> None:
        self.cache = cache
        self._resumed = {trial.attempt_key: trial for trial in resumed}

    def find(self, job: Job, blobs: Blobs | None = None) -> Ledger | None:
        """A ledger that needs no agent. Its files go into `blobs`."""
        cached = self.cache.get(job.key, Ledger, blobs)
        resumed = Ledger.of(self._resumed[job.key]) if job.key in self._resumed else None
        for ledger in (cached, resumed):
            if ledger and _is_reusable(job, ledger) and ledger.without_timeouts().serves(job):
                return ledger.without_timeouts()
        return None

    def keep(self, job: Job, ledger: Ledger, blobs: Blobs) -> None:
        """Raises `OSError`."""
        if not _is_reusable(job, ledger) or reached_outside(ledger.attempt.transcript, job.spec):
            return
        files = [blobs.get(digest) for digest in sorted(ledger.attempt.blobs)]
        if None not in files:
            self.cache.put(
                job.key, ledger.without_timeouts(), [content or b"" for content in files], ledger.made_at
            )


def _is_reusable(job: Job, ledger: Ledger) -> bool:
    """Whether the attempt speaks for a new one. One that time or the machine cut short does not."""
    return ledger.attempt.transcript.ending != "timeout" and not find_fault(job, ledger.attempt)
