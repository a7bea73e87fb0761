"""The `meps` command."""

import io
import re
import sys
import warnings

import typer

from meps.cli.ask import explain, rules
from meps.cli.export import export, report
from meps.cli.options import tell
from meps.cli.predict import predict
from meps.cli.reproduce import reproduce
from meps.cli.sweep import sweep
from meps.cli.train import train
from meps.tables import TableWarning

__all__ = ["main"]

_app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)
for _command in (train, predict, explain, rules, report, export, sweep, reproduce):
    _app.command()(_command)


@_app.callback()
def _commands() -> None:
    """Multi-Excitation Projective Simulation: agents whose reasoning can be read."""


def _warn(message: Warning | str, *_: object, **__: object) -> None:
    # Gymnasium colours its warnings.
    tell("warning: " + re.sub(r"^\x1b\[\d+mWARN: |\x1b\[0m$", "", str(message)))


def main() -> None:
    """Run the command line. A user's mistake ends in one line and a non-zero status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", TableWarning)
            warnings.showwarning = _warn
            sys.exit(_app(prog_name="meps", standalone_mode=False))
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
        tell(message)
    sys.exit(status)
