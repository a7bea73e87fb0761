"""Saved agents. All families share one kind of file: see :doc:`/docs/reference/agent-files`."""

import importlib.metadata
import os
from typing import Any

from meps._util import checks, registry
from meps.storage import container, origins
from meps.storage.container import FormatError, write

__all__ = ["FormatError", "load", "write"]


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved agent of any family. The file holds data only, so loading runs no code from it.

    Args:
        path: A file that an agent's ``save`` has written, in this release or an earlier one.

    Returns:
        The agent, ready to carry on bit for bit.

    Raises:
        meps.storage.FormatError: If the file is damaged, is no saved agent, or needs a newer meps.
        OSError: If it cannot be read.
    """
    kind, state = container.read(path)
    loaders = importlib.metadata.entry_points(group="meps.loaders")
    if kind in loaders.names:
        restore = loaders[kind].load()
    elif kind in registry.names() and hasattr(family := registry.find(kind), "from_file_state"):
        restore = family.from_file_state
    else:
        raise FormatError(
            f"{os.fspath(path)!r} holds an agent of the kind {checks.brief(kind)}, which no "
            "installed package provides; install the one that saved it, or import its family"
        )
    with container.as_format_errors(path):
        agent, trained_in = restore(state), origins.restored(state)
    # Here, since not every family's `from_file_state` calls the base's.
    if trained_in != origins.TrainedIn() and hasattr(agent, "remember_training"):
        agent.remember_training(trained_in.env_id, use_mask=trained_in.use_mask)
    return agent
