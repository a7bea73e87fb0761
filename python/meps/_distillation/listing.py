"""`policy_table`: the whole policy of an agent."""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from meps._additive.agent import ValueAgent, parts_of
from meps._additive.design import Design
from meps._additive.lines import deciders, spoken
from meps._additive.short_policy import ShortPolicy, lines_of
from meps._base.agent import BaseAgent
from meps._distillation import fitting
from meps._distillation.episodes import Episodes, Visits
from meps._distillation.teachers import teacher_of
from meps._encoding import spaces
from meps._encoding.text import without_text
from meps._graph.clips import ClipSet
from meps._training import loop, matching
from meps._training.evaluation import trial
from meps._training.stand_ins import stand_in
from meps._util import checks
from meps._util.layout import Block, joined, percent
from meps.explain.decisions import Chances, Decisions, likeliest
from meps.explain.explanation import named
from meps.explain.ranking import RuleList
from meps.explain.searches import every_row

MAX_CELLS = 20_000
_SUMMARY_LINES, _SUMMARY_STEPS = 16, 12_000
_OTHER_ACTIONS, _NOTABLE = 3, 0.05

_Box = tuple[tuple[int, ...], ...]
"""By axis: some of its cells."""


class PolicyLine(NamedTuple):
    """Some observations, and what the agent does in them."""

    tail: ClipSet
    head: ClipSet
    """The likeliest action. It is empty where a walk can fail."""
    probabilities: Chances
    """Of the actions, likeliest first, as a mean over the line's steps or else its cells."""
    share: float
    """How often the line applies."""

    def __hash__(self) -> int:
        return hash(self[:2])


class PolicyTable(RuleList[PolicyLine]):
    """What `policy_table` returns: a tuple of lines that prints as a table.

    Each line has a ``tail``, the likeliest action as its ``head``, the ``probabilities`` of the
    actions, and its ``share``.
    """

    is_exact = True
    """Whether the likeliest action is the head at every observation of each line."""
    _title, _unit, _is_ordered = "", "", False

    def titled(self, title: str, unit: str, *, is_ordered: bool, is_exact: bool) -> Self:
        """Set how the table prints.

        :meta private:
        """
        self._title, self._unit, self._is_ordered, self.is_exact = title, unit, is_ordered, is_exact
        return self

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        if isinstance(at, slice):
            vars(found).update(vars(self))
        return found

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return the lines as lists, text and numbers, fit for JSON."""
        found = super().to_dicts()
        for each in found:
            listed = each["probabilities"].items()
            each["probabilities"] = [{"action": sorted(a), "probability": p} for a, p in listed]
        return found

    def _blocks(self) -> Iterator[Block]:
        rows = []
        for tail, head, probabilities, share in self:
            if self._is_ordered:
                lines = [spoken(tail, head)]
            else:
                lines = [f"{joined(tail) or 'always'} -> {joined(head) or 'a walk can fail'}"]
            others = [(a, p) for a, p in probabilities.items() if a != head and p >= _NOTABLE]
            lines += [f"  or {percent(p)} {named(action)}" for action, p in others[:_OTHER_ACTIONS]]
            rows.append(([percent(share), percent(probabilities.get(head, 0))], lines))
        yield Block(self._title, (self._unit, "chance", "rule"), rows)


def policy_table(
    agent: BaseAgent,
    env: gym.Env[Any, Any] | None = None,
    *,
    episodes: int = 100,
    seed: int | None = None,
    use_mask: bool = False,
    progress: bool = True,
) -> PolicyTable:
    """List an agent's whole policy, with probabilities and how often each line applies.

    The table is exact if the agent tells apart at most 20,000 kinds of observation. Kinds with the
    same likeliest action then share a line, which gives their mean probabilities, and the commonest
    line comes first.

    A larger policy, or one under masks, is summed up in at most 16 rules that are fitted to the
    agent's steps in the environment. The probabilities of a line then say how often the agent took
    each action there. A `ShortPolicy` without edits gives its own rules.

    Args:
        agent: An agent of any family.
        env: An environment in which the agent plays its best action, to count how often each line
            applies. Without one, each kind of observation counts the same.
        episodes: How many episodes to play there.
        seed: The seed of those episodes. By default it is taken from the operating system.
        use_mask: Whether to keep to ``info["action_mask"]``.
        progress: Whether a long run shows a bar on a terminal.

    Returns:
        A tuple of lines that prints as a table. It has ``to_dicts()`` for JSON, and ``is_exact``
        says whether each line holds at all its observations. A line has these fields.

        - ``tail`` holds the clips that describe its observations.
        - ``head`` is the likeliest action there. It is empty where a walk can fail.
        - ``probabilities`` maps actions to their probabilities, likeliest first.
        - ``share`` says how often the line applies.

    Raises:
        ValueError: If only a summary can be given and there is no environment, or if the agent was
            made for another environment.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
        >>> result = meps.train(agent, env, steps=20_000, seed=0)
        >>> len(meps.policy_table(agent))
        4
    """
    checks.instance("agent", agent, BaseAgent)
    is_own = isinstance(agent, ShortPolicy) and not agent.edits
    decisions = None if is_own or use_mask else _small_grid(agent)
    if env is None and decisions is None and not is_own:
        raise ValueError(
            f"the policy has too many cases to list (over {MAX_CELLS:,}), or depends on masks or "
            "on the past; give the environment for a summary, or see rules()"
        )
    if env is None:
        return _exact(decisions, None) if decisions else _of_short(agent, None)
    checks.instance("env", env, gym.Env)
    episodes, seed = checks.whole("episodes", episodes, 1), checks.seed_or_entropy(seed)
    loop.check_players(agent, env)
    with trial(env, episodes, seed, use_mask, None, progress) as (played_in, run):
        assert isinstance(played_in, gym.Env)
        if decisions is not None:
            counter = _Counter(stand_in(agent, played_in, seed, best=True), decisions)
            loop.play(counter, matching.as_agent_sees(agent, played_in), run)
            return _exact(decisions, counter.counts)
        design = _design(agent, env)
        teacher = teacher_of(agent, played_in, design, seed)
        played = itertools.count(1)
        player = Episodes(played_in, design, run, seed, lambda steps: run.report(next(played)))
        visits = player.play(teacher.player, "table", episodes, keeps=True).visits
    if is_own:
        return _of_short(agent, visits)
    steps = np.sort(np.random.default_rng(seed).permutation(len(visits.numbers))[:_SUMMARY_STEPS])
    return _summary(visits, teacher.examples(visits, steps), seed)


class _Counter:
    """A player that counts its steps by their cells."""

    takes_reward_parts = False

    def __init__(self, player: Any, decisions: Decisions) -> None:
        self._player, self._decisions = player, decisions
        self.counts: collections.Counter[tuple[int, ...]] = collections.Counter()

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        self.counts[tuple(self._decisions.locate(observation))] += 1
        return self._player.act(observation)

    def learn(self, reward: Any) -> None:
        pass

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        pass


def _design(agent: BaseAgent, env: gym.Env[Any, Any]) -> Design:
    """Return one whose names are those that the agent takes back."""
    if isinstance(agent, ValueAgent) and spaces.fit((own := parts_of(agent).design).spaces, env):
        return own
    return Design(without_text(env.observation_space)[0], env.action_space, 1, None, None, None)


def _small_grid(agent: BaseAgent) -> Decisions | None:
    try:
        decisions = agent.decisions(None, None)
    except TypeError:
        return None
    return decisions if math.prod(axis.size for axis in decisions.axes) <= MAX_CELLS else None


def _exact(decisions: Decisions, counts: dict[tuple[int, ...], int] | None) -> PolicyTable:
    axes = decisions.axes
    (rows,) = every_row([range(axis.size) for axis in axes], MAX_CELLS)
    chances = dict(zip(map(tuple, rows.tolist()), decisions.chances(rows), strict=True))
    total = len(chances) if counts is None else sum(counts.values())
    by_decision: dict[tuple[ClipSet, ...], list[_Box]] = collections.defaultdict(list)
    for row, each in chances.items():
        by_decision[likeliest(each)].append(tuple((cell,) for cell in row))
    lines = []
    for actions, cells in by_decision.items():
        for box in _merged(cells):
            (inside,) = every_row(list(box), MAX_CELLS)
            own = list(map(tuple, inside.tolist()))
            steps = [1 if counts is None else counts.get(row, 0) for row in own]
            pairs = zip(axes, box, strict=True)
            tail = frozenset(axis.clip(held) for axis, held in pairs if len(held) < axis.size)
            mean = _mean([chances[row] for row in own], steps if any(steps) else [1] * len(own))
            lines.append(
                PolicyLine(tail, actions[0] if actions else frozenset(), mean, sum(steps) / total)
            )
    lines.sort(key=lambda line: (-line.share, sorted(line.tail)))
    title = "The whole policy" if decisions.is_exact else "The whole policy, from sampled walks"
    unit = "cases" if counts is None else "steps"
    return PolicyTable(lines).titled(title, unit, is_ordered=False, is_exact=decisions.is_exact)


def _merged(boxes: list[_Box]) -> list[_Box]:
    """Join boxes that differ on one axis alone, each time on the axis that leaves the fewest."""

    def along(at: int) -> list[_Box]:
        groups: dict[tuple[_Box, _Box], list[int]] = collections.defaultdict(list)
        for box in boxes:
            groups[box[:at], box[at + 1 :]] += box[at]
        return [(*before, tuple(sorted(own)), *after) for (before, after), own in groups.items()]

    varied = [at for at, cells in enumerate(zip(*boxes, strict=True)) if len(set(cells)) > 1]
    while len(fewest := min(map(along, varied), key=len, default=boxes)) < len(boxes):
        boxes = fewest
    return boxes


def _mean(chances: Sequence[Chances], weights: Sequence[int]) -> Chances:
    sums: Chances = collections.defaultdict(float)
    for each, weight in zip(chances, weights, strict=True):
        for action, p in each.items() if weight else ():
            sums[action] += weight * p
    total = sum(weights)
    return {action: sums[action] / total for action in sorted(sums, key=lambda a: -sums[a])}


def _of_short(agent: Any, visits: Visits | None) -> PolicyTable:
    rules = agent.rules()
    shares = [rule.share for rule in rules]
    if visits is not None:
        allowed = visits.design.heads.allowed(visits.flags)
        decided = deciders(lines_of(agent), visits.numbers, allowed)
        shares = (np.bincount(decided, minlength=len(rules)) / len(decided)).tolist()
    pairs = zip(rules, shares, strict=True)
    lines = (PolicyLine(rule.tail, rule.head, {rule.head: 1.0}, share) for rule, share in pairs)
    title = "The whole policy: the first rule that applies decides"
    return PolicyTable(lines).titled(title, "steps", is_ordered=True, is_exact=True)


def _summary(visits: Visits, examples: fitting.Examples, seed: int) -> PolicyTable:
    design, costs = visits.design, np.nan_to_num(examples.costs, nan=math.inf)
    # It describes what the agent does, however little that matters to its return.
    plain = examples._replace(costs=np.sign(examples.costs))
    lines = fitting.fit(design, plain, _SUMMARY_LINES, (), price=4, seed=seed)
    best = np.stack([costs[:, part].argmin(1) + part.start for part in design.heads.parts], 1)
    decided, found = deciders(lines, examples.numbers, np.isfinite(costs)), []
    for number, (tail, choice) in enumerate(lines):
        taken = collections.Counter(map(tuple, best[decided == number].tolist()))
        chances = {design.heads.named(each): n / taken.total() for each, n in taken.most_common()}
        clips = frozenset(map(design.observations.clip, tail))
        found.append(
            PolicyLine(clips, design.heads.named(choice), chances, taken.total() / len(best))
        )
    title = "A summary of its best actions, which is not exact: the first rule that applies counts"
    return PolicyTable(found).titled(title, "steps", is_ordered=True, is_exact=False)
