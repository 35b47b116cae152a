from skill_eval.cli.shared import RunFolder, conclude


def command(folder: RunFolder) -> None:
    """Write the reports again from stored trials."""
    from skill_eval import runner

    conclude(runner.report(folder))
