"""A picture of one whole chain of thoughts, from the first thought state to the action."""

from meps._diagram.arrangement import PALETTE, Diagram, Junction, Node, labels
from meps._diagram.routes import Link
from meps._diagram.selection import Edge
from meps._util.layout import percent, printable
from meps.thought.deliberation import Deliberation, reason_for, states_of

MOST_STEPS = 12
"""Of a longer chain, the first thoughts and the action are drawn."""


def of_thoughts(deliberation: Deliberation) -> Diagram:
    """Each column has a thought state, and below it anything else that the next step rests on."""
    if not deliberation.chains:
        raise ValueError("no chain of thoughts leads to that action, so there is none to draw")
    chain = deliberation.chains[0]
    steps = list(enumerate(zip(chain.steps, states_of(deliberation), strict=True), 1))
    skipped = max(len(steps) - MOST_STEPS, 0)
    del steps[MOST_STEPS - 1 : MOST_STEPS - 1 + skipped]

    columns = []
    for _, (step, state) in steps:
        shown, reason = f"thought={state}", reason_for(step.explanation)
        columns.append([shown, *[f"because of {reason}"] * (reason not in ("", shown))])
    columns.append([f"action={chain.steps[-1].name}"])
    texts = [
        percent(step.probability) + f": {step.name}" * (number < len(chain.steps))
        for number, (step, _) in steps
    ]
    if skipped:
        texts[-2] += f", and {skipped:,} more"
    label_of = labels([*texts, *(name for column in columns for name in column)])
    gaps = [
        [
            Junction(
                Edge((), (), step.probability),
                [Link(at, row, []) for row in range(len(columns[at]))],
                [Link(at + 1, 0, [])],
                label_of[texts[at]],
                PALETTE[1],
                on_path=True,
            )
        ]
        for at, (_, (step, _)) in enumerate(steps)
    ]
    nodes = [
        [Node(label_of[name], printable(name), row == 0) for row, name in enumerate(column)]
        for column in columns
    ]
    caption = (
        f"The likeliest thoughts to the action: {percent(chain.probability)}, of "
        f"{percent(deliberation.probability)} by any thoughts."
    )
    titles = [*(f"Step {number}" for number, _ in steps), "Action"]
    return Diagram(titles, nodes, gaps, 4.0, caption, highlights=True, quantity="probability")
