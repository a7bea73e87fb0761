"""Keeps a progress bar alive through work that cannot report on its way."""

import contextlib
import threading
from collections.abc import Callable, Iterator

_INTERVAL = 0.2


@contextlib.contextmanager
def ticking(update: Callable[[int], None]) -> Iterator[Callable[[], None]]:
    """Yield a function that counts a part as done. A thread tells `update` the count meanwhile."""
    done, is_over = 0, threading.Event()

    def advance() -> None:
        nonlocal done
        done += 1

    def tick() -> None:
        while not is_over.wait(_INTERVAL):
            update(done)

    update(0)
    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield advance
    finally:
        is_over.set()
        thread.join()
