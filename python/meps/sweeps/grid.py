"""Reads a sweep, and multiplies out its grids."""

import collections
import contextlib
import dataclasses
import itertools
import json
import math
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from meps._util import checks
from meps.sweeps.errors import errors_in

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Cell: TypeAlias = bool | int | float | str | None

MAX_BYTES, MAX_SETTINGS, MAX_RUNS = 2**20, 10**5, 10**6
SHARED_KEYS = ("steps", "episodes", "rank_by", "axis")
"""Those that an environment takes from the top, unless it has its own."""
_KEYS = ("title", "seeds", *SHARED_KEYS, "environments", "agents")


@dataclasses.dataclass(frozen=True)
class Variant:
    """One point of an entry's grid."""

    entry: str
    """Such as "agent 2"."""
    name: str
    options: dict[str, Any]
    cells: dict[str, Cell]
    """The options as a table shows them, by dotted name."""
    label: str = ""
    """The name, and what sets this one apart from its namesakes."""

    def __str__(self) -> str:
        return f"{self.entry} ({self.label or self.name})"


@dataclasses.dataclass(frozen=True)
class Grid:
    title: str
    seeds: Sequence[int]
    environments: list[Variant]
    agents: list[Variant]
    home: Path
    """Where its files and modules are looked for."""


def read(source: Source) -> Grid:
    if isinstance(source, Mapping):
        return _grid(source, "Sweep", Path())
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"the sweep is {checks.brief(source)}; give a TOML file's path, or a dict")
    path = Path(source)
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{str(path)!r} is over {MAX_BYTES:,} bytes, the limit for a sweep")
    try:
        given = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"{str(path)!r} is not text in UTF-8; save it as such") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{str(path)!r} is not valid TOML: {error}") from None
    return _grid(given, path.stem, path.parent)


def _grid(given: Mapping[str, Any], title: str, home: Path) -> Grid:
    with errors_in():
        checks.known_options("a sweep", given, _KEYS)
        checks.instance("title", title := given.get("title", title), str)
        seeds = _seeds(given.get("seeds", 10))
        shared = {key: given[key] for key in SHARED_KEYS if key in given}
        environments = _variants("environment", given.get("environments"), shared)
        agents = _variants("agent", given.get("agents"), {})
    return Grid(title, seeds, environments, agents, home)


def _seeds(given: Any) -> Sequence[int]:
    if not checks.is_list(given):
        return range(checks.whole("seeds", given, 1, MAX_RUNS))
    checks.whole("the number of seeds", len(given), 1, MAX_RUNS)
    seeds = [checks.whole("a seed", seed, 0, 2**63 - 1) for seed in given]
    seed, count = collections.Counter(seeds).most_common(1)[0]
    if count > 1:
        raise ValueError(f"seeds holds {seed} twice; give each seed once")
    return seeds


def _variants(kind: str, entries: Any, shared: Mapping[str, Any]) -> list[Variant]:
    entries = [entries] if isinstance(entries, Mapping) else entries
    if entries is None or (checks.is_list(entries) and not len(entries)):
        raise ValueError(f"the sweep has no {kind}s; add one under [[{kind}s]]")
    if not checks.is_list(entries) or not all(isinstance(each, Mapping) for each in entries):
        raise ValueError(
            f"{kind}s is {checks.brief(entries)}; write each under [[{kind}s]], or as a dict"
        )
    variants: list[Variant] = []
    for number, entry in enumerate(entries, 1):
        with errors_in(where := f"{kind} {number}"):
            for options in _points(entry, room=MAX_SETTINGS - len(variants)):
                has_length = not options.keys().isdisjoint(("steps", "episodes"))
                options |= {
                    key: value
                    for key, value in shared.items()
                    if key not in options and not (has_length and key in ("steps", "episodes"))
                }
                if kind == "agent" and "make" not in options:
                    options = {"family": "meps", **options}
                name = options.pop("name", None) or _default_name(options)
                checks.instance("name", name, str)
                cells = {key: cell for key, cell in _cells(options) if key != "environments"}
                variants.append(Variant(where, name, options, cells))
    return _labelled(variants)


def _default_name(options: Mapping[str, Any]) -> str:
    sources = (options[key] for key in ("id", "table", "make", "family") if key in options)
    return str(_cell(next(sources, "unnamed")))


def _points(entry: Mapping[str, Any], room: int) -> Iterator[dict[str, Any]]:
    fixed, axes = {}, dict[tuple[str, ...], Any]()
    for key, value in entry.items():
        first, *rest = str(key).split(".")
        if first == "grid":
            axes |= _axes(value, tuple(rest))
        else:
            fixed[key] = value
    if (size := math.prod(map(len, axes.values()))) > room:
        raise ValueError(f"its grid has {size:,} points; a sweep has at most {MAX_SETTINGS:,}")
    for values in itertools.product(*axes.values()):
        options = dict(fixed)
        for path, value in zip(axes, values, strict=True):
            options = _with(options, path, value.item() if isinstance(value, np.generic) else value)
        yield options


def _axes(grid: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(grid, Mapping):
        for key, value in grid.items():
            yield from _axes(value, (*path, *str(key).split(".")))
    elif path and checks.is_list(grid) and len(grid):
        yield path, grid
    else:
        raise ValueError(
            f"{'.'.join(('grid', *path))} is {checks.brief(grid)}; give the values to try as a "
            f"list, such as grid.{'.'.join(path) or 'bodies'} = [1, 2]"
        )


def _with(options: Mapping[str, Any], path: tuple[str, ...], value: Any) -> dict[str, Any]:
    key, *rest = path
    if key == "thought" and rest and isinstance(options.get(key), str):
        options = {**options, key: {"space": options[key]}}
    if key in options and not (rest and isinstance(options[key], Mapping)):
        raise ValueError(f"{key} is both fixed and in the grid; leave out one of the two")
    return {**options, key: _with(options.get(key, {}), tuple(rest), value) if rest else value}


def _cells(options: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for key, value in options.items():
        if isinstance(value, Mapping) and value and all(isinstance(k, str) for k in value):
            yield from _cells(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", _cell(value)


def _cell(value: Any) -> Cell:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        with contextlib.suppress(TypeError):
            return json.dumps(value, ensure_ascii=False, default=_cell)
    if isinstance(value, os.PathLike):
        return str(value)
    if hasattr(value, "columns"):
        return type(value).__name__
    # An address would differ from one process to the next.
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value))


def _labelled(variants: list[Variant]) -> list[Variant]:
    first: dict[str, Variant] = {}
    varying = collections.defaultdict[str, set[str]](set)
    for each in variants:
        cells = first.setdefault(each.name, each).cells
        varying[each.name] |= {key for key, _ in cells.items() ^ each.cells.items()}
    namesakes, found = collections.defaultdict[str, list[Variant]](list), []
    for each in variants:
        differing = [
            f"{key}={cell:.6g}" if isinstance(cell, float) else f"{key}={cell}"
            for key, cell in each.cells.items()
            if key in varying[each.name]
        ]
        earlier = namesakes[label := " ".join([each.name, *differing])]
        if earlier and _is_repeat(each.options, earlier[-1].options):
            raise ValueError(f"{each.entry} repeats {label!r}; leave out the repeat")
        # Objects, such as two lambdas, can differ and yet look alike.
        label += f" #{len(earlier) + 1}" if earlier else ""
        earlier.append(each)
        found.append(dataclasses.replace(each, label=label))
    return found


def _is_repeat(options: Mapping[str, Any], earlier: Mapping[str, Any]) -> bool:
    return options.keys() == earlier.keys() and all(
        value is earlier[key] or (isinstance(value, int | float | str) and value == earlier[key])
        for key, value in options.items()
    )
