"""Writes docs/api.md from the public names, their signatures and their docstrings."""

import functools
import importlib
import inspect
import re
from importlib import metadata
from pathlib import Path

import gymnasium as gym
import typer

import meps
from meps import _cli

PAGE = Path(__file__).parents[1] / "docs/api.md"
OPENING = """# Reference

Every public name and command, with its arguments and their defaults. Nothing else is
[promised](compatibility.md). A class without brackets is one that meps makes for you. `help(name)`
says more, and so does `meps COMMAND --help`.
`make reference` writes this page from the code, and a test fails if the two differ.
"""
RETURNED = {
    "Costs",
    "Expert",
    "Intention",
    "Learner",
    "Plan",
    "Provider",
    "Result",
    "Status",
    "Trace",
    "Verdict",
}
"""Users make none of these, nor a class whose docstring begins with what returns it."""
INTERNAL = {
    *("abandon_episode", "env_sources", "learned_steps", "likeliest_actions", "native_ensemble"),
    *("native_loop", "parse_action", "parse_observation", "record_interval"),
    *("remembers_observations", "takes_reward_parts", "acts_best_when_frozen", "frozen_copy"),
    "spending",
    *("remember_training", "trained_in", "seen_observations"),
    *("assess", "assessment", "class_probabilities", "of_leaves", "unguarded_calls", "rule_order"),
    *("decisions", "of_lines", "titled", "native_seating", "choose_among", "has_mask", "turns"),
    *("limits_time", "levels", "of", "sight", "place", "used"),
}
"""What only the built-in families refine in their base class."""
FOR_NEW_FAMILIES = {
    "env_spaces",
    "from_options",
    "from_file_state",
    "option_names",
    "seed_random_stream",
    "select_episode",
    "file_state",
}
"""These are listed once, under the base class."""


def ours(thing):
    return getattr(thing, "__module__", "").partition(".")[0] in ("meps", "meps_quantum")


def summary(thing):
    text = thing.__doc__ or ""
    is_automatic = re.match(r"Alias for field|\w+\(.*\)$", text)
    return "" if is_automatic else " ".join(text.split("\n\n")[0].split())


def signature(function):
    bare = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls", "_cls", "unknown")
    ]
    return str(inspect.Signature(bare))


def item(code, about):
    return f"- `{code}`" + (f": {about}" if about else "")


def members(kind):
    """Those that this project defines, inherited ones too."""
    found = {}
    for base in filter(ours, reversed(kind.__mro__)):
        found |= dict.fromkeys(inspect.get_annotations(base)) | vars(base)
    if issubclass(kind, meps.BaseAgent):
        hidden = INTERNAL if kind is meps.BaseAgent else INTERNAL | FOR_NEW_FAMILIES
        found = {name: member for name, member in found.items() if name not in hidden}
    for name, member in found.items():
        if name.startswith("_") or (issubclass(kind, gym.Env) and hasattr(gym.Env, name)):
            continue
        if isinstance(member, property | functools.cached_property):
            yield f".{name}", summary(member)
        elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            function = getattr(kind, name)
            yield f".{name}{signature(function)}", summary(function)
        else:
            yield f".{name}", ""


def described(name, thing):
    if not inspect.isclass(thing):
        yield item(name + signature(thing), summary(thing)) if callable(thing) else item(name, "")
        return
    maker = thing.__new__ if name == "Scenario" else thing.__init__
    is_returned = summary(thing).startswith("What `") or name in RETURNED
    shown = signature(maker) if inspect.isfunction(maker) and not is_returned else ""
    yield item(name + shown, summary(thing))
    listed = list(members(thing))
    if plain := [f"`{code}`" for code, about in listed if not about]:
        yield "  - " + ", ".join(plain)
    yield from ("  " + item(code, about) for code, about in listed if about)


def package(name, seen):
    module, inner = importlib.import_module(name), []
    yield f"\n## `{name}`\n\n{summary(module)}\n"
    for each in module.__all__:
        thing = getattr(module, each)
        if inspect.ismodule(thing):
            inner.append(thing.__name__)
        elif (home := seen.setdefault(id(thing), name)) != name:
            yield item(each, f"Also in `{home}`.")
        else:
            yield from described(each, thing)
    for each in inner:
        yield from package(each, seen)


def commands():
    yield "\n## Commands\n"
    for name in _cli._COMMANDS:
        command = typer.main.get_command(_cli._app([name])).commands[name]
        yield item(f"meps {name}", command.help)
        for each in command.params:
            is_option = each.opts[0].startswith("-")
            flag = each.opts[0] if is_option else (each.metavar or each.name.upper())
            default = "" if each.default is None or each.default is False else f" {each.default}"
            yield "  " + item(flag + default, each.help)


def registered():
    yield "\n## Registered names\n"
    ids = sorted(name for name in gym.registry if name.startswith("meps/"))
    yield "- Gymnasium ids: " + ", ".join(f"`{name}`" for name in ids)
    points = metadata.distribution("meps").entry_points
    for group in sorted(name for name in points.groups if name.startswith("meps.")):
        names = sorted(points.select(group=group).names)
        yield item(group, ", ".join(f"`{name}`" for name in names))


def page():
    seen = {}
    lines = [*package("meps", seen), *package("meps_quantum", seen), *commands(), *registered()]
    return OPENING + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
