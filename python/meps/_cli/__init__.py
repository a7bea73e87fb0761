"""The `meps` command."""

import importlib
import inspect
import io
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Literal

import typer

import meps
from meps._cli import messages

__all__ = ["main"]

_COMMANDS = {
    "train": ("train", "Train an agent on a table of cases or in an environment, and save it."),
    "evaluate": ("evaluate", "Play a saved agent without learning, beside random play."),
    "predict": ("predict", "Print a table as CSV, with each row's likeliest class."),
    "explain": ("ask", "Say what an agent would do in one case, how, and what mattered."),
    "why": ("why", "Say what suffices for an action, what would change it, or why not another."),
    "policy": ("policy", "List an agent's whole policy, and how often each line applies."),
    "rules": ("ask", "List an agent's strongest rules; a table's with support and precision."),
    "report": ("export", "Write an offline HTML page on what an agent has learned, and how."),
    "export": ("export", "Write an agent's hypergraph as HIF, or its rules as Python or C."),
    "watch": ("watch", "Find the surprises in a series, and write their list and a drawing."),
    "sweep": ("sweep", "Train a grid of agents, and write their results, ranking and figure."),
    "reproduce": ("reproduce", "Train the papers' agents, and write their curves and figures."),
}
"""Each one's module and help. Only the one that is asked for is loaded, so --help is quick."""


def _loaded(name: str) -> Callable[..., None]:
    command: Callable[..., None] = getattr(
        importlib.import_module(f"meps._cli.{_COMMANDS[name][0]}"), name
    )
    messages.running_options = set(inspect.signature(command).parameters)
    warnings.simplefilter("always", importlib.import_module("meps._cases.cells").TableWarning)
    return command


def _print_version(asked: bool) -> None:
    if asked:
        print(f"meps {meps.__version__}")
        raise typer.Exit


def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Multi-Excitation Projective Simulation: agents whose reasoning can be read."""


def _app(arguments: list[str]) -> typer.Typer:
    asked = next((each for each in arguments if each in _COMMANDS), None)
    # Rich is slow to load, and only the help of a command has panels that need it.
    style: Literal["rich"] | None = "rich" if asked else None
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=style)
    app.callback()(_common)
    for name, (_, summary) in _COMMANDS.items():
        app.command(name, help=summary, short_help=summary)(
            _loaded(name) if name == asked else lambda: None
        )
    return app


def main() -> None:
    """Run the command line. A user's mistake ends in one line and a non-zero status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = messages.warn
            arguments = sys.argv[1:] or ["--help"]
            sys.exit(_app(arguments)(arguments, prog_name="meps", standalone_mode=False))
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except OSError as error:
        message, status = (
            f"{error.filename!r}: {error.strerror}" if error.filename else str(error),
            1,
        )
    except (ValueError, ModuleNotFoundError) as error:
        message, status = str(error), 1
    except MemoryError:
        message, status = "out of memory; ask for a smaller run", 1
    if message:
        messages.tell(message)
    sys.exit(status)
