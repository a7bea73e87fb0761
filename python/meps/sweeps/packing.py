"""Digests of what decides a run's result, and its packing for workers.

The user's own code counts, and travels, by value. Installed code does so by name and version.
"""

import dis
import functools
import hashlib
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

_LIBRARIES = ("meps", "meps_quantum", "gymnasium")
"""Installed, even if in editable mode."""
_BOOKKEEPING = frozenset(
    """__annotations__ __builtins__ __cached__ __dict__ __doc__ __file__ __firstlineno__ __loader__
    __module__ __path__ __slotnames__ __spec__ __warningregistry__ __weakref__ _abc_impl""".split()  # noqa: SIM905
)
_PLAIN = (type(None), bool, int, float, str, bytes, tuple, list, dict)


class Packer:
    def __init__(self) -> None:
        self._own_modules: set[ModuleType] = set()

    def digest(self, thing: object) -> str:
        """Return text that is the same in another process, and differs if the thing does."""
        hashed = hashlib.sha256()
        _Describer(SimpleNamespace(write=hashed.update), self._own_modules).dump(thing)
        return hashed.hexdigest()

    def pack(self, thing: object) -> bytes:
        """Pickle something whose parts have been digested."""
        taken = cloudpickle.list_registry_pickle_by_value()
        added = [module for module in self._own_modules if module.__name__ not in taken]
        for module in added:
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(thing))
        finally:
            for module in added:
                cloudpickle.unregister_pickle_by_value(module)


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out what a pickle has by chance: addresses, line numbers and the order of sets."""

    def __init__(self, file: object, own_modules: set[ModuleType]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        # Without a memo, equal values look alike whether or not they are one object.
        self.fast = True
        self._own_modules = own_modules
        self._seen: dict[int, tuple[int, object]] = {}

    def persistent_id(self, thing: Any) -> object:
        if type(thing) in _PLAIN:
            return None
        if type(thing) in (set, frozenset):
            return "set", sorted(thing, key=repr)
        if isinstance(thing, CodeType):
            names = thing.co_names, thing.co_varnames, thing.co_freevars
            return thing.co_code, thing.co_consts, thing.co_exceptiontable, names
        if isinstance(thing, FunctionType | type | ModuleType) and (name := self._installed(thing)):
            return name
        if id(thing) in self._seen:
            return "again", self._seen[id(thing)][0]
        self._seen[id(thing)] = len(self._seen), thing
        if isinstance(thing, FunctionType):
            used = [(n, thing.__globals__[n]) for n in _globals(thing) if n in thing.__globals__]
            return thing.__code__, thing.__defaults__, thing.__kwdefaults__, thing.__closure__, used
        if isinstance(thing, type | ModuleType):
            members = [pair for pair in sorted(vars(thing).items()) if pair[0] not in _BOOKKEEPING]
            return getattr(thing, "__bases__", ()), members
        # A cached or compiled function would go by its name alone.
        wrapped = getattr(thing, "__dict__", {}).get("__wrapped__")
        return None if wrapped is None else ("wrapped", wrapped)

    def _installed(self, thing: FunctionType | type | ModuleType) -> str | None:
        home = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
        name = getattr(thing, "__qualname__", "")
        if (module := sys.modules.get(home)) is None or home == "__main__":
            return None
        if not _is_installed(home, getattr(module, "__file__", None)):
            self._own_modules.add(module)
            return None
        if isinstance(thing, FunctionType) and "<" in name:
            return None
        package = vars(sys.modules.get(home.partition(".")[0], module))
        return f"{home}:{name} {package.get('__version__', '')}"


@functools.cache
def _is_installed(module: str, file: str | None) -> bool:
    if module.partition(".")[0] in _LIBRARIES or file is None or not file.endswith(".py"):
        return True
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return in_packages or Path(file).is_relative_to(sysconfig.get_path("stdlib"))


def _globals(function: FunctionType) -> list[str]:
    def names(code: CodeType) -> Iterator[str]:
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield instruction.argval
            elif isinstance(instruction.argval, CodeType):
                yield from names(instruction.argval)

    return sorted(set(names(function.__code__)))
