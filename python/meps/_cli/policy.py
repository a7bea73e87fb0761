"""`meps policy`."""

import contextlib
from typing import Annotated

import typer

from meps._cli import environments
from meps._cli.options import AgentFile, AsJson, load_agent, print_json
from meps._distillation.listing import policy_table


def policy(
    file: AgentFile,
    env_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="The Gymnasium id to play in. Default: the one that the agent trained in.",
        ),
    ] = None,
    episodes: Annotated[
        int,
        typer.Option(
            min=1,
            metavar="N",
            help="How many episodes to play, to count how often each line applies.",
        ),
    ] = 100,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of those episodes.")] = 0,
    as_json: AsJson = False,
) -> None:
    agent = load_agent(file)
    env_id = env_id or environments.harmless(agent.trained_in.env_id)
    use_mask = env_id is not None and agent.trained_in.use_mask
    with environments.make(env_id) if env_id else contextlib.nullcontext() as env:
        table = policy_table(agent, env, episodes=episodes, seed=seed, use_mask=use_mask)
    if as_json:
        print_json({"is_exact": table.is_exact, "lines": table.to_dicts()})
    else:
        print(table)
