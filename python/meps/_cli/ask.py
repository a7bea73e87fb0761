"""`meps explain` and `meps rules`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

import meps
from meps._base.agent import BaseAgent, HValueAgent
from meps._cli.options import AgentFile, AsJson, load_agent, load_with_h_values, print_json
from meps._cli.outputs import require_picture
from meps._encoding import words
from meps.explain.chains import MAX_CHAINS
from meps.storage import atomic, formats


def explain(
    file: AgentFile,
    percept: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=VALUE...]",
            help="A case's cells, such as age=34, or the clips of a percept, such as obs0=3.",
        ),
    ] = None,
    action: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A",
            help="The class or action to explain. Repeat it for an action of several clips. "
            "Default: the likeliest.",
        ),
    ] = None,
    top: Annotated[
        int,
        typer.Option(
            min=1, max=MAX_CHAINS, metavar="N", help="How many lines to print in each part."
        ),
    ] = 5,
    picture: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also draw the explanation into this PNG, SVG or PDF file."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    agent = load_agent(file)
    if picture is not None:
        require_picture(picture)
    explanation = _whole_chain(agent, percept or [], action or [], top)
    if explanation is None:
        asked = agent.parse_action(action) if action else None
        explanation = agent.explain(agent.parse_observation(percept or []), action=asked, top=top)
    if picture is not None:
        _draw(agent, explanation, picture)
    if as_json:
        print_json(explanation.to_dict())
    else:
        print(explanation)


def _whole_chain(agent: BaseAgent, percept: list[str], action: list[str], top: int) -> Any:
    """Return all that an agent would think, unless a thought state asks for that step alone."""
    if not agent.env_sources or any(re.match(r"thought(\.\d+)?=", word) for word in percept):
        return None
    # Most agents do not think, and are spared this import.
    from meps.thought import chain_search, thinker

    if not thinker.thinks(agent):
        return None
    try:
        thinking = thinker.Thinker(agent)
    except ValueError as error:
        raise ValueError(f"{error}. Or give thought=STATE too, to explain one step") from None
    observation = words.value(thinking.observed, "obs", percept)
    asked = " + ".join(action) or None
    return thinking.deliberate(observation, action=asked, top=min(top, chain_search.MAX_CHAINS))


def _draw(agent: BaseAgent, explanation: Any, path: Path) -> None:
    if not isinstance(agent, HValueAgent) and not hasattr(explanation, "expected_thoughts"):
        raise ValueError(f"a {type(agent).__name__} has no hyperedges to draw; leave --picture out")
    # Matplotlib is slow to load.
    from matplotlib import pyplot
    from matplotlib.figure import Figure

    pyplot.switch_backend("agg")
    figure = meps.plot.deliberation(agent, explanation).figure
    assert isinstance(figure, Figure)
    with atomic.replacing(path) as drawing:
        kind = path.suffix[1:].lower()
        maker = {"Software" if kind == "png" else "Creator": formats.DRAWN}
        figure.savefig(drawing, format=kind, dpi=150, metadata=maker)
    pyplot.close(figure)


def rules(
    file: AgentFile,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many rules to list.")] = 20,
    containing: Annotated[
        list[str] | None,
        typer.Option(metavar="CLIP", help="List only rules with this clip. May be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    agent = load_with_h_values(file)
    found = agent.rules(top=top, containing=containing or ())
    if as_json:
        print_json(found.to_dicts())
    else:
        print(found)
