"""Tells a refusal that names its cause from an error that merely escaped."""

import contextlib
import dis
import io
import json
import warnings

import typer

from meps import _cli


def is_deliberate(error):
    """Whether meps raised it, in Python or in the core, and not a library that it called."""
    last = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    frame = last.tb_frame
    if not frame.f_globals["__name__"].startswith("meps"):
        return False
    is_raised = dis.opname[frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    # The core has no frame, but its messages go on to give advice.
    return is_raised or "; " in str(error)


def answered(question, *arguments, refusals=(ValueError,), **options):
    """Return the answer, or None after a clear refusal."""
    try:
        return question(*arguments, **options)
    except refusals as error:
        if not is_deliberate(error):
            raise
        return None


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} in {text[:500]}")

    return json.loads(text, parse_constant=refuse)


def command(*words):
    """Return what the command prints, or None after a clear refusal."""
    words = list(map(str, words))
    app = _cli._app(words)
    # Loading a command turns the warnings about tables on.
    warnings.simplefilter("ignore")
    with (
        contextlib.redirect_stdout(out := io.StringIO()),
        contextlib.suppress(typer.TyperException),
    ):
        return answered(lambda: app(words, standalone_mode=False) or out.getvalue())
    return None
