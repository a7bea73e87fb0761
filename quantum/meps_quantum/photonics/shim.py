"""Imports Strawberry Fields 0.23 beside current SciPy and setuptools, and leaves both as they were.

It wants `scipy.integrate.simps`, gone since SciPy 1.14, and `pkg_resources`, which it does not
declare. Pinning old versions instead would hold back NumPy, and rule out Python 3.13.
"""

import contextlib
import functools
import importlib.resources
import sys
import types
import warnings
from typing import Any

from meps_quantum.extra import library


@functools.cache
def strawberry_fields() -> Any:
    """Return the module `strawberryfields`. After this call a plain import of it works too."""
    integrate = library("scipy.integrate")
    with contextlib.ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        if not hasattr(integrate, "simps"):
            integrate.simps = lambda y, x: integrate.simpson(y, x=x)
            undo.callback(delattr, integrate, "simps")
        if "pkg_resources" not in sys.modules:
            stub: Any = types.ModuleType("pkg_resources")
            stub.resource_filename = lambda package, name: str(
                importlib.resources.files(package) / name
            )
            sys.modules["pkg_resources"] = stub
            undo.callback(sys.modules.pop, "pkg_resources")
        return library("strawberryfields")
