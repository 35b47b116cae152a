from typing import Annotated, Literal

import typer


def command(
    name: Annotated[
        Literal["case", "settings", "results"] | None,
        typer.Argument(help="Which schema. By default all three, in one object."),
    ] = None,
) -> None:
    """Print the JSON Schema of cases, settings or results."""
    from skill_eval.authoring.schemas import schema_text

    print(schema_text(name), end="")
