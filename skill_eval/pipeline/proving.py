"""Loads suites and proves their checks."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from skill_eval.domain.proof import Proof
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import Catalog, Suite
from skill_eval.errors import EXIT_CODES, InputError
from skill_eval.pipeline.selection import load, select, unmatched_selectors
from skill_eval.pipeline.variants import with_variants
from skill_eval.running.prove import proofs_of
from skill_eval.system.scratch import scratch_folder


def prove(
    paths: Sequence[Path],
    flags: Settings,
    environ: Mapping[str, str],
    tell: Callable[[Proof], None],
    warn: Callable[[str], None] = lambda sentence: None,
) -> list[Proof]:
    """One proof for each case. `tell` hears of each as soon as it is known."""
    # Only the subject is proven, so no base is needed, whatever a settings file says.
    flags = flags.model_copy(update={"base_ref": None})
    catalog = load(paths, flags, environ)
    for sentence in unmatched_selectors(catalog, flags):
        warn(sentence)
    proofs = []
    with contextlib.closing(proofs_of(_suites(select(catalog, flags)), environ, flags.jobs)) as coming:
        for proof in coming:
            tell(proof)
            proofs.append(proof)
    return proofs


def exit_code(proofs: Sequence[Proof]) -> int:
    verdicts = {proof.verdict for proof in proofs}
    return EXIT_CODES[
        "failed" if "unsound" in verdicts else "inconclusive" if "error" in verdicts else "passed"
    ]


def _suites(catalog: Catalog) -> list[Suite]:
    if problems := catalog.errors():
        raise InputError(*problems)
    if not any(suite.cases for suite in catalog.suites):
        raise InputError("No cases were found. Check the path and the filters, or run `skill-eval init`.")
    with scratch_folder() as scratch:
        return [with_variants(suite, scratch)[0] for suite in catalog.suites if suite.cases]
