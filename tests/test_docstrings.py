"""Every public name has a docstring that names each of its arguments and its result.

Ruff compares a function's "Args:" with its signature, but knows neither which names are public nor
that a class's docstring describes its constructor.
"""

import functools
import importlib
import inspect
import re

import gymnasium as gym
import pytest
import typer

from meps import _cli

HIDDEN = ":meta private:"
"""Sphinx leaves out a member whose docstring has this."""
MADE_BY_MEPS = "You do not make"
"""With these words, a class's docstring says that its constructor is not public."""


def is_ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] in ("meps", "meps_quantum")


def exported(name):
    module = importlib.import_module(name)
    yield name, module
    for each in module.__all__:
        thing = getattr(module, each)
        if inspect.ismodule(thing):
            yield from exported(thing.__name__)
        elif callable(thing) and is_ours(thing):
            yield f"{name}.{each}", thing


def members(kind):
    """An override with no docstring of its own is documented where it was first defined."""
    for base in filter(is_ours, kind.__mro__):
        if base is not kind and base in PUBLIC.values():
            continue
        for name, member in vars(base).items():
            is_property = isinstance(member, property | functools.cached_property)
            is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
            if name.startswith("_") or not (is_property or is_method):
                continue
            overrides = any(hasattr(each, name) for each in base.__mro__[1:])
            if member.__doc__ or not (overrides or hasattr(gym.Env, name)):
                yield name, member if is_property else getattr(base, name)


def section(text, title):
    found = re.search(rf"^{title}:\n((?: .*\n|\n)+)", text + "\n", re.MULTILINE)
    return found[1] if found else ""


def faults(thing):
    text = inspect.cleandoc(thing.__doc__ or "")
    if HIDDEN in text:
        return
    if not re.fullmatch(r"[A-Z`].*[.?]", " ".join(text.split("\n\n")[0].split())):
        yield "its docstring does not begin with a sentence"
    if not callable(thing) or MADE_BY_MEPS in text:
        return
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return
    signature = inspect.signature(thing)
    taken = set(signature.parameters) - {"self", "unknown"}
    entries = re.findall(r"^    ([\w*, ]+):", section(text, "Args"), re.MULTILINE)
    described = set(re.findall(r"\w+", " ".join(entries)))
    if missing := taken - described:
        yield f"Args lacks {sorted(missing)}"
    has_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    if not has_any and (extra := described - taken):
        yield f"it does not take {sorted(extra)}"
    has_result = not inspect.isclass(thing) and signature.return_annotation not in (None, "None")
    is_told = section(text, "(?:Returns|Yields)") or (not taken and re.match("Return|Yield", text))
    if has_result and not is_told:
        yield "it lacks Returns"


PUBLIC = dict([*exported("meps"), *exported("meps_quantum")])


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented(name):
    thing = PUBLIC[name]
    parts = [(name, thing), *(members(thing) if inspect.isclass(thing) else [])]
    found = [f"{label}: {fault}" for label, part in parts for fault in faults(part)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize("name", _cli._COMMANDS)
def test_every_option_of_a_command_has_a_sentence_of_help(name):
    command = typer.main.get_command(_cli._app([name])).commands[name]
    for each in [command, *command.params]:
        assert re.fullmatch(r"[A-Z].* .* .*\.", each.help or "", re.DOTALL), each.name
