"""The layout of `--help`. Typer's own grouping needs rich, which is slow to import."""

from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperOption

_MOST_UNGROUPED = 12
_NO_BREAK = "\N{NON-BREAKING HYPHEN}"
"""Stands for a hyphen while lines are wrapped, so that no flag or model's name is cut in two."""


def describe_option(option: TyperOption) -> tuple[str, str]:
    """The flag as it is typed, and what it does."""
    words = " / ".join([*sorted(option.opts, key=len), *option.secondary_opts])
    if option.metavar:
        words += f" {option.metavar}"
    default = f" The default is `{option.default}`." if option.default else ""
    return words, f"{option.help}{default}"


class GroupedFlags(TyperCommand):
    """A command whose help lists its flags under headings, if it has many."""

    @property
    def arguments(self) -> list[TyperArgument]:
        return [each for each in self.params if isinstance(each, TyperArgument)]

    @property
    def options(self) -> list[TyperOption]:
        return [each for each in self.params if isinstance(each, TyperOption)]

    @property
    def usage_words(self) -> list[str]:
        words = [each.metavar if each.required else f"[{each.metavar}]" for each in self.arguments]
        return [*map(str, words), "[OPTIONS]"]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return self.usage_words

    def get_help(self, ctx: Any) -> str:
        return super().get_help(ctx).replace(_NO_BREAK, "-")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for argument in self.arguments:
            sections["Arguments"].append((argument.metavar or "", argument.help or ""))
        for option in self.get_params(ctx):
            if isinstance(option, TyperOption):
                heading = option.rich_help_panel if len(self.options) > _MOST_UNGROUPED else None
                sections.setdefault(heading or "Options", []).append(describe_option(option))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl([(words, text.replace("-", _NO_BREAK)) for words, text in rows])
