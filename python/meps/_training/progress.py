"""A progress bar that appears only once a run has turned out to be long."""

import time
from typing import TYPE_CHECKING, Self

from meps._base.runs import Budget
from meps._util import checks

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY = 1.0


class Bar:
    """Draws on standard error if that is a terminal, or in a notebook, and vanishes at the end."""

    def __init__(self, title: str, total: int, *, shown: bool) -> None:
        self._title, self._total = title, total
        self._due = time.monotonic() + _DELAY if shown else float("inf")
        self._progress: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._progress is not None and not self._progress.disable:
            self._progress.stop()

    def update(self, done: int) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + 0.1
        progress = self._progress or self._start()
        progress.update(progress.task_ids[0], completed=done, refresh=True)

    def _start(self) -> "Progress":
        # Imported late, since most runs end before they need it.
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        self._progress = progress = Progress(
            console=console,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        progress.add_task(self._title, total=self._total)
        progress.start()
        return progress


def run_bar(budget: Budget, runs: int, shown: object) -> Bar:
    unit = "steps" if budget.by_steps else "episodes"
    total = runs * budget.length
    return Bar(f"Training for {total:,} {unit}", total, shown=checks.flag("progress", shown))
