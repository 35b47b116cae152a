"""A trial's name, `SUITE/CASE/VARIANT/INDEX`, as the page links to it and as commands take it."""

import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from skill_eval.models.document import shown
from skill_eval.models.trial import TrialId
from skill_eval.reports.text import one_line
from skill_eval.settings import Settings

DEFAULT_OUT: Path = Settings.model_fields["out"].default


def plain_name(*parts: str | int) -> str:
    return "/".join(map(str, parts))


def link(*parts: str | int) -> str:
    """The address of a suite, a case or a trial within the page."""
    return "/".join(quote(str(part), safe="", errors="replace") for part in parts)


def name_arguments(trials: Iterable[TrialId]) -> dict[TrialId, str]:
    """For each trial of a run, the argument that names it alone, quoted for a shell."""
    names = {trial: plain_name(*trial) for trial in trials}
    uses = Counter(names.values())
    arguments = {}
    for trial, name in names.items():
        # The link serves where the name is another's too, would pass for an option, or cannot be printed as it is.
        if uses[name] > 1 or name.startswith("-") or one_line(name) != name:
            encoded = link(*trial)
            arguments[trial] = "%2D" + encoded[1:] if encoded.startswith("-") else encoded
        else:
            arguments[trial] = name
    return {trial: shlex.quote(argument) for trial, argument in arguments.items()}


def out_option(out: Path) -> str:
    """What a command needs at its end to find the run in `out`."""
    folder = shown(out)
    return "" if folder == DEFAULT_OUT else f" --out {shlex.quote(folder.as_posix())}"
