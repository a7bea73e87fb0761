"""`meps why`."""

from typing import Annotated, Any

import typer

from meps._cli.options import AgentFile, AsJson, load_agent, print_json


def why(
    file: AgentFile,
    percept: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=VALUE...]", help="The observation, written as for meps explain."
        ),
    ] = None,
    other: Annotated[
        list[str] | None,
        typer.Option(
            "--not",
            metavar="A",
            help="Ask why the agent does not take this action. Repeat it for an action of "
            "several clips.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    agent = load_agent(file)
    observation = agent.parse_observation(percept or [])
    answers: dict[str, Any]
    try:
        if other:
            answers = {"why_not": agent.why_not(observation, agent.parse_action(other))}
        else:
            answers = {
                "sufficient_clips": agent.sufficient_clips(observation),
                "counterfactual": agent.counterfactual(observation),
            }
    except TypeError as error:
        raise ValueError(str(error)) from None
    if as_json:
        print_json({name: answer.to_dict() for name, answer in answers.items()})
    else:
        print(*answers.values(), sep="\n\n")
