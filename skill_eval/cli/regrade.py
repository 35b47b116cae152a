import os

from skill_eval.cli.shared import RunFolder, conclude

SETTINGS = (
    "judge_model",
    "pass_threshold",
    "gate",
    "min_lift",
    "jobs",
    "max_retries",
    "retry_delay",
    "no_cache",
)


def command(folder: RunFolder, **given: object) -> None:
    """Grade stored trials by today's assertions. Runs no agent.

    Only what has changed is graded again. With --no-cache, every criterion is.
    """
    from skill_eval import runner
    from skill_eval.cli.flags import read_flags

    conclude(runner.regrade(folder, read_flags(given), os.environ))
