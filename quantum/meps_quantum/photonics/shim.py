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
    """Return the module ``strawberryfields``, after which a plain import of it works too.

    Version 0.23 no longer imports beside current SciPy and setuptools. This call supplies what it
    lacks during the import, and then takes that away again. Its first run compiles kernels, which
    can take a minute.

    The exports of ``meps_quantum`` avoid five traps, which your own programs may meet too.

    - ``MZgate(0, phi)`` is silently skipped, so they use ``Rgate`` and ``BSgate``.
    - ``Interferometer`` can be wrong with the meshes ``triangular`` and ``rectangular_symmetric``,
      so they use ``rectangular``.
    - ``MeasureFock`` takes one shot, so samples are drawn from ``all_fock_probs``.
    - A cutoff below the number of photons plus 1 silently loses norm.
    - ``Fock`` and ``LossChannel`` make the state mixed, which squares its size. So the backend
      prepares one ``Ket``, and mixes pure runs for loss and overlap. Only exports hold
      ``LossChannel``.

    Raises:
        ModuleNotFoundError: If the extra ``quantum`` is not installed.
    """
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
