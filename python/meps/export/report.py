"""One HTML page on an agent. Its data is JSON, which report.js shows as text and never as HTML."""

import base64
import functools
import hashlib
import html
import itertools
import json
import os
import string
from collections.abc import Iterable, Iterator, Mapping
from importlib import resources
from typing import Any

import numpy as np

from meps._additive.agent import ValueAgent
from meps._additive.rule_agent import RuleAgent
from meps._additive.short_policy import ShortPolicy
from meps._base.agent import HValueAgent
from meps._base.history import BaseHistory
from meps._diagram.arrangement import PALETTE, Diagram, Junction, figure
from meps._diagram.curves import TITLES, stretches, windowed
from meps._training.progress import Bar
from meps._util import checks, locking
from meps._util.layout import Block, joined, printable
from meps._util.ticking import ticking
from meps._walk.agent import as_agent
from meps.explain.explanation import Verdict
from meps.export.additive_content import AdditiveContent
from meps.export.content import Content, End, RuleTable
from meps.export.rule_content import RuleContent
from meps.export.short_content import ShortContent
from meps.export.walk_content import WalkContent
from meps.storage import formats
from meps.storage.atomic import replacing
from meps.thought.drawing import of_thoughts

MAX_OBSERVATIONS = 1_000
_LEAVES = 201
_POINTS = 500
_SECTIONS = 4


@locking.locked
def write_report(
    agent: HValueAgent,
    path: str | os.PathLike[str],
    *,
    observations: Iterable[Any] | Mapping[str, Any] | None = None,
    title: str = "mePS agent",
    progress: bool = True,
) -> None:
    """Write one HTML page on an agent, which works offline and shows all names as plain text.

    The page has these sections. It leaves out those that would be empty, and says how to get them.

    Accuracy
        Only for the rules of `meps.tables.fit`. It has the accuracy on the inner folds against the
        number of tails and, for the held-out rows, the confusion matrix and the calibration.
    Comparison with the teacher
        Only for a `meps.ShortPolicy`. It has the mean returns of both, and how often they agree.
    Learning
        The history's rewards, and the returns and lengths of episodes that have several steps.
    Memory
        A slider over up to 201 leaves of the history, with each leaf's 24 strongest hyperedges. For
        an agent that walks, it can instead follow the final ones. It has fewer leaves if such an
        agent has over 100,000 rules, or a value agent over about 20,000. A short policy has no
        such section.
    Chains of thought, or Decisions
        The explanation of each observation, drawn as by `meps.plot.deliberation`. For an agent that
        thinks, it shows all thoughts about the observation. No action mask is applied.
    Rules
        The first 100,000 rules, with any pins and bans, and with what excites untaught hidden
        clips. A table's rules show the classes of the rows that they cover. A search keeps the
        rules that hold all its words, and a clip's whole name finds only that clip. A tail of over
        16 clips opens on a click. A short policy's rules stand in their order, with the share of
        steps that each decides.

    Without a history there is no curve and no slider, since an agent keeps no other record of its
    rewards.

    Args:
        agent: An agent with h-values. For a quantum agent, the page shows the classical walk on its
            h-values.
        path: The file to write.
        observations: Up to 1,000 observations to explain, as a list of what the agent's ``explain``
            takes, or as a dict of those by their labels. By default, an agent that walks gets up to
            24 that are put together from its strongest rules, and may never occur. A value agent
            gets up to 24 different ones from the steps that it has stored. Its leaves, a table's
            rules and a short policy store none.
        title: The page's heading.
        progress: Whether to show a progress bar in a terminal or a notebook, once the call has
            lasted a second.

    Raises:
        TypeError: If the agent has no h-values, or ``observations`` is no list or dict.
        ValueError: If the file's name suggests another format, such as ``report.pdf``, or if there
            are too many observations, or one that the agent cannot explain.
        OSError: If the file cannot be written.

    Example:
        >>> import pathlib, tempfile
        >>> import meps
        >>> agent = meps.Agent(meps.Memory([["rain", "sun"], ["coat", "hat"]], io=[(1, 1)]))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "report.html")
        ...     meps.export.write_report(agent, path, observations=[{"rain"}])
    """
    formats.REPORT.require_name(path)
    checks.instance("title", title, str)
    shown = checks.flag("progress", progress)
    content: Content
    if isinstance(agent, ShortPolicy):
        content = ShortContent(agent)
    elif isinstance(agent, ValueAgent):
        content = RuleContent(agent) if isinstance(agent, RuleAgent) else AdditiveContent(agent)
    else:
        content = WalkContent(as_agent(agent, ValueAgent))
        if content.agent is not agent:
            title = f"{title}: the classical walk on a quantum agent's h-values"
    bar = Bar("Writing the report", _SECTIONS, shown=shown)
    with bar, ticking(bar.update) as advance:
        data: dict[str, Any] = {}
        for section in _sections(content, observations):
            data |= section
            advance()
        with replacing(path) as file:
            file.write(_page(title, data).encode())


def _sections(content: Content, observations: Any) -> Iterator[dict[str, Any]]:
    history = content.agent.history
    charts, blocks = content.accuracy()
    yield {
        "accuracy": {"charts": [c._asdict() for c in charts], "blocks": list(map(_block, blocks))},
        "facts": _facts(content, history),
        "wording": content.wording._asdict(),
        "curves": [] if history is None else list(_curves(history)),
        "palette": PALETTE,
    }
    rules = content.rules()
    yield {"rules": _rules(rules)}
    yield {"leaves": list(_leaves(content, history, rules.total))}
    explained: Iterable[tuple[str | None, Verdict]] = (
        ((None, each) for each in content.suggested())
        if observations is None
        else _given(content.agent, observations)
    )
    yield {
        "suggested": observations is None,
        "observations": [_observation(content, *each) for each in explained],
    }


def _page(title: str, data: dict[str, Any]) -> str:
    page, style, script = (
        resources.files(__package__).joinpath(f"report.{suffix}").read_text(encoding="utf-8")
        for suffix in ("html", "css", "js")
    )

    def digest(text: str) -> str:
        return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()

    return string.Template(page).substitute(
        title=html.escape(printable(title)),
        # With no "<", nothing in it can end its element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", r"\u003c"),
        style=style,
        script=script,
        style_digest=digest(style),
        script_digest=digest(script),
    )


def _facts(content: Content, history: BaseHistory[Any] | None) -> list[str]:
    if not content.wording.learns:
        return content.facts()
    facts = [*content.facts(), f"trained for {content.agent.learned_steps:,} steps"]
    return facts if history is None else [*facts, f"{len(history):,} leaves of history"]


def _curves(history: BaseHistory[Any]) -> Iterator[dict[str, Any]]:
    window = max(len(history) // _POINTS, 1)
    for metric in TITLES if (history.lengths > 1).any() else ["rewards"]:
        parts = (windowed(*part, window) for part in stretches(history, metric))
        if lines := [list(zip(x.tolist(), values[0].tolist(), strict=True)) for x, values in parts]:
            yield {"title": TITLES[metric], "lines": lines}


def _leaves(
    content: Content, history: BaseHistory[Any] | None, learned: int
) -> Iterator[dict[str, Any]]:
    """The last is the agent as it is, which may have learned more since its last leaf."""
    earlier = []
    if history is not None:
        count = min(len(history), _LEAVES, max(content.replayed // max(learned, 1), 6))
        numbers = np.linspace(0, len(history) - 1, count).round().astype(int)
        earlier = numbers[history.steps[numbers] < content.agent.learned_steps].tolist()
    for step, diagram, policy, final in content.moments(earlier):
        followed = [[{"h": h, "label": figure(h)} for h in gap] for gap in final]
        yield {"step": step, "policy": policy, "final": followed, **_diagram(diagram)}


def _diagram(shown: Diagram) -> dict[str, Any]:
    def junction(each: Junction) -> dict[str, Any]:
        return {key: value for key, value in vars(each).items() if key != "edge"} | {
            "h": each.edge.h
        }

    return vars(shown) | {
        "columns": [list(map(vars, column)) for column in shown.columns],
        "gaps": [list(map(junction, gap)) for gap in shown.gaps],
    }


def _rules(table: RuleTable) -> dict[str, Any]:
    """A row is a tail and a head, as positions in `ends`, and figures. An end lists `clips`."""
    clips: dict[str, int] = {}
    ends: list[list[int]] = []

    # A tail may hold hundreds of clips, and has a rule for each action.
    @functools.cache
    def place(end: End) -> int:
        ends.append([clips.setdefault(clip, len(clips)) for clip in sorted(end)])
        return len(ends) - 1

    rows = [
        (place(tail), place(head), *(printable(x) if isinstance(x, str) else x for x in figures))
        for tail, head, figures in table.rows
    ]
    return table._asdict() | {"clips": list(map(printable, clips)), "ends": ends, "rows": rows}


def _given(agent: HValueAgent, observations: Any) -> Iterator[tuple[str | None, Verdict]]:
    if isinstance(observations, Mapping):
        labelled: list[tuple[str | None, Any]] = [(str(k), v) for k, v in observations.items()]
    elif isinstance(observations, Iterator) or checks.is_list(observations):
        labelled = [(None, each) for each in itertools.islice(observations, MAX_OBSERVATIONS + 1)]
    else:
        raise TypeError(f"observations is {checks.brief(observations)}; give a list of them")
    if len(labelled) > MAX_OBSERVATIONS:
        raise ValueError(f"a report explains up to {MAX_OBSERVATIONS:,} observations; give fewer")
    for number, (label, observation) in enumerate(labelled):
        try:
            explanation = agent.explain(observation)
        except (TypeError, ValueError) as error:
            which = f"observations[{number if label is None else repr(label)}]"
            raise type(error)(f"{which}, taken as one whole observation: {error}") from None
        yield label, explanation


def _block(block: Block) -> dict[str, Any]:
    rows = [[*figures, "\n".join(map(printable, lines))] for figures, lines in block.rows]
    return {"title": printable(block.title), "headers": block.headers, "rows": rows}


def _observation(content: Content, label: str | None, explanation: Verdict) -> dict[str, Any]:
    percept, outcome, diagram = content.pictured(explanation)
    label = percept if label is None else label
    outcome = outcome and f" ({outcome})"
    blocks = list(explanation._blocks())  # noqa: SLF001
    if (thoughts := content.deliberated(explanation)) is not None and thoughts.chains:
        diagram = of_thoughts(thoughts)
        whole = Block("All its thoughts about this observation, which the picture shows too:")
        blocks = [whole, *thoughts._blocks(), Block("One step alone:"), *blocks]  # noqa: SLF001
    return {
        "label": printable(f"{label} → {joined(explanation.action)}{outcome}"),
        "blocks": list(map(_block, blocks)),
        **_diagram(diagram),
    }
