"""The `meps` command."""

import sys

import typer

from meps.cli.reproduce import reproduce

__all__ = ["main"]

_app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)
_app.command()(reproduce)


@_app.callback()
def _commands() -> None:
    """Multi-Excitation Projective Simulation: agents whose reasoning can be read."""


def main() -> None:
    """Run the command line. A user's mistake ends in one line and a non-zero status."""
    try:
        sys.exit(_app(prog_name="meps", standalone_mode=False))
    except typer.TyperException as error:
        message, status = error.format_message(), 2
    except (ValueError, OSError) as error:
        message, status = str(error), 1
    except MemoryError:
        message, status = "out of memory; ask for a smaller run", 1
    if message:
        print(f"meps: {message}", file=sys.stderr)
    sys.exit(status)
