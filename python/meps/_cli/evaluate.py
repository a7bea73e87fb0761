"""`meps evaluate`."""

import math
from typing import Annotated, Any

import typer

from meps._base.agent import BaseAgent
from meps._cases.spaces import CaseSpace
from meps._cli import environments
from meps._cli.options import AgentFile, AsJson, load_agent, print_json
from meps._training import evaluation
from meps._util import checks
from meps._util.layout import printable


def evaluate(
    file: AgentFile,
    env_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="The Gymnasium id to play in. Default: the one that the agent trained in.",
        ),
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many episodes to play.")
    ] = 100,
    seed: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="The seed of the environment, and of draws among actions."
        ),
    ] = 0,
    use_mask: Annotated[
        bool | None,
        typer.Option(
            "--use-mask/--no-mask",
            help="Take only actions that the action mask allows. Default: as in training.",
        ),
    ] = None,
    sample: Annotated[
        bool,
        typer.Option(
            "--sample", help="Draw actions as in training, in place of taking the best one."
        ),
    ] = False,
    max_episode_steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Cut each episode after this many steps. Default: the environment's own time "
            "limit, or 1,000 if it has none.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    agent = load_agent(file)
    if agent.env_spaces is not None and isinstance(agent.env_spaces[0], CaseSpace):
        raise ValueError(
            f"{str(file)!r} holds an agent that learned a table, which has no episodes; use "
            "meps predict FILE TABLE"
        )
    env_id = _remembered_id(agent, str(file)) if env_id is None else env_id
    use_mask = agent.trained_in.use_mask if use_mask is None else use_mask
    options: dict[str, Any] = {"episodes": episodes, "seed": seed, "use_mask": use_mask}
    with environments.make(env_id) as env:
        try:
            ours = evaluation.evaluate(
                agent, env, best=not sample, max_episode_steps=max_episode_steps, **options
            )
        except TypeError as error:
            raise ValueError(str(error)) from None
        chance = evaluation.random_play(env, max_episode_steps=max_episode_steps, **options)
    if as_json:
        about = {"file": str(file), "id": env_id, **options, "best": not sample}
        about |= {"max_episode_steps": ours.max_episode_steps, "mean_return": ours.mean}
        of_chance = {f"random_{name}": value for name, value in _figures(chance).items()}
        print_json(about | _figures(ours) | {"random_return": chance.mean} | of_chance)
    else:
        how = "drawing its actions" if sample else "taking its best action"
        print(printable(f"In {env_id}, {how}{' within the mask' if use_mask else ''}:"))
        print(f"Agent:        {ours}\nRandom play:  {chance}")


def _remembered_id(agent: BaseAgent, file: str) -> str:
    env_id = agent.trained_in.env_id
    if env_id is None:
        raise ValueError(f"{file!r} does not say which environment it is for; give its ID too")
    if not environments.harmless(env_id):
        raise ValueError(
            f"{file!r} is for {checks.brief(env_id)}, which only an imported module can register, "
            "and a file never imports one; give the ID yourself, as MODULE:NAME, if you trust it"
        )
    return env_id


def _figures(result: evaluation.Evaluation) -> dict[str, Any]:
    error = None if math.isnan(result.standard_error) else result.standard_error
    return {"standard_error": error, "mean_length": float(result.lengths.mean()), "cut": result.cut}
