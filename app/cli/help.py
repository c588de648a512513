"""Help that shows the options most people need first, and the rest by group."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand

_ARGUMENT_TYPE = re.compile(r"^(\w\S*) <.*")  # Such as DOC <list[str]>, which helps nobody.


def heading(group: type[Any]) -> str:
    """Such as "Model options"."""
    return " ".join(re.findall("[A-Z][a-z]*", group.__name__)).capitalize()


class GroupedCommand(TyperCommand):
    """Typer has headings only in its Rich help, which is slow to import and hard to search."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict[str, list[tuple[str, str]]](list, Arguments=[], Options=[])
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                plain = "Arguments" if parameter.param_type_name == "argument" else "Options"
                title = getattr(parameter, "rich_help_panel", None) or plain
                sections[title].append((_ARGUMENT_TYPE.sub(r"\1", record[0]), record[1]))
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)
