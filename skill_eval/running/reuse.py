"""Which earlier attempts a run may take over: those in the cache, and those of a run that was cut off."""

from collections.abc import Iterable

from skill_eval.domain.trial import Trial
from skill_eval.running.blobs import Blobs
from skill_eval.running.cache import Cache
from skill_eval.running.job import Job
from skill_eval.running.ledger import Ledger
from skill_eval.running.reach import reached_outside


class Reuse:
    def __init__(self, cache: Cache, resumed: Iterable[Trial] = ()) -> None:
        self.cache = cache
        self._resumed = {trial.attempt_key: trial for trial in resumed}

    def find(self, job: Job, blobs: Blobs | None = None) -> Ledger | None:
        """A ledger that needs no agent. Its files go into `blobs`."""
        ledger = self.cache.get(job.key, Ledger, blobs)
        if not (ledger and ledger.serves(job)) and (trial := self._resumed.get(job.key)):
            ledger = Ledger.of(trial)
        return ledger if ledger and ledger.serves(job) else None

    def keep(self, job: Job, ledger: Ledger, blobs: Blobs) -> None:
        """Raises `OSError`."""
        transcript = ledger.attempt.transcript
        if transcript.ending == "timeout" or reached_outside(transcript, job.spec):
            return
        files = [blobs.get(digest) for digest in sorted(ledger.attempt.blobs)]
        if None not in files:
            self.cache.put(job.key, ledger, [content or b"" for content in files], ledger.made_at)
