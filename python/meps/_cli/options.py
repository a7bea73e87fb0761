"""What several commands share: options, and the files that they name."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from meps._base.agent import BaseAgent, HValueAgent
from meps.storage import load

_FILES = "How the table is written"

AgentFile = Annotated[Path, typer.Argument(metavar="FILE", help="The file of a saved agent.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def _of_file(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description, rich_help_panel=_FILES)


Separator = Annotated[
    str | None,
    _of_file(
        "CHAR",
        "The character between cells, such as ';' or 'tab'. Default: the one that fits the rows.",
    ),
]
Decimal = Annotated[
    str | None,
    _of_file("MARK", "The decimal mark, '.' or ','. Default: the one that fits the numbers."),
]
Encoding = Annotated[
    str | None,
    _of_file("NAME", "The encoding of a text file, such as cp1252 or utf-16. Default: utf-8."),
]
SheetName = Annotated[
    str | None, _of_file("NAME", "The sheet of a workbook. Default: the largest that holds cases.")
]


def load_agent(file: Path) -> BaseAgent:
    agent = load(file)
    if not isinstance(agent, BaseAgent):
        raise ValueError(
            f"{str(file)!r} holds {_described(agent)}, which is no agent; use it in Python, after "
            "meps.load"
        )
    return agent


def load_with_h_values(file: Path) -> HValueAgent:
    agent = load(file)
    if not isinstance(agent, HValueAgent):
        raise ValueError(f"{str(file)!r} holds {_described(agent)}, which has no h-values")
    return agent


def _described(agent: object) -> str:
    name = type(agent).__name__
    return f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))
