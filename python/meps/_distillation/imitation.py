"""`distil`: imitation on the states that the short policy itself visits."""

import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from meps._additive.design import Design
from meps._additive.lines import MAX_RULES, Lines, as_core, deciders
from meps._additive.short_policy import Comparison, ShortPolicy
from meps._base.runs import Floats
from meps._distillation import fitting
from meps._distillation.designs import design_for
from meps._distillation.episodes import Episodes, Visits
from meps._distillation.fitting import Examples
from meps._distillation.racing import Race
from meps._distillation.teachers import Teacher, teacher_of
from meps._encoding import sources
from meps._training import matching, seeding
from meps._training.evaluation import trial
from meps._training.progress import Bar
from meps._util import checks

_ROUNDS = 24
_NEW_STATES, _FITTED_STATES = 2_500, 12_000
_MOST_NUMBERS = 2**22
"""Of the states of one fit, so that large observations take no longer."""
_PRICES = (1, 1, 4, 1, 16, 1, 4, 40)
_SHARES = {"imitation": 0.2, "choice": 0.2, "tuning": 0.35, "final": 0.15, "comparison": 0.1}
"""Of the steps."""
_RESTART = 3
"""So many rounds build on each other, and share a price. Then the search starts afresh."""


def distil(
    teacher: Any,
    env: gym.Env[Any, Any],
    *,
    max_rules: int = 8,
    steps: int = 1_000_000,
    names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
    action_bins: int | None = None,
    use_mask: bool = False,
    max_episode_steps: int | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> ShortPolicy:
    """Find a policy of a few if-then rules that imitates a teacher.

    Each rule has up to four clips. Numbers and plain integers get thresholds and intervals, and
    labelled values get clips such as ``skin=red`` or ``skin!=red``. The teacher is left as it is.
    :doc:`/docs/short-policies` describes the search.

    What the teacher is asked depends on its kind:

    - A `ValueAgent` gives its values, so that the rules go where a wrong action would cost most.
    - Any other agent gives its best action. One that remembers earlier observations sees each
      episode from its start.
    - A function is called as ``teacher(observation)``. Under ``use_mask`` it also gets ``mask=``,
      if it has that argument.
    - A model of Stable-Baselines3 is asked to ``predict`` with ``deterministic=True``, through its
      ``VecNormalize`` if it has one.
    - A classifier of scikit-learn is asked to ``predict``.

    Args:
        teacher: The policy to imitate, which is of one of these kinds.
        env: The environment in which the teacher and the candidate policies play.
        max_rules: The most rules, up to 100. This counts the last rule, which always applies.
        steps: About how many steps of the environment to take in all. Lower it for a slow
            environment.
        names: A name for each number of an observation. The default is the environment's attribute
            ``observation_names``, or else the keys of its space. meps knows the names for
            Gymnasium's classic-control and toy-text tasks, and for LunarLander.
        action_names: A name for each action of a ``Discrete`` space without labels. The default is
            found likewise, from the attribute ``action_names``.
        action_bins: The number of levels of a continuous action. The default is as for a
            `ValueAgent`.
        use_mask: Whether to keep to ``info["action_mask"]``.
        max_episode_steps: The length at which episodes are cut, with the same default as in
            `evaluate`.
        seed: The seed of the search and the environment. By default it is taken from the operating
            system.
        progress: Whether to show a progress bar in a terminal or a notebook, once the call has
            lasted a second.

    Returns:
        A `ShortPolicy`, whose ``comparison`` says what it earns beside the teacher.

    Raises:
        TypeError: If the teacher is of none of these kinds.
        ValueError: If the teacher was made for another environment or chooses an invalid action, or
            if the names do not suit the spaces.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("MountainCar-v0")
        >>> short = meps.distil(lambda observation: 2 if observation[1] >= 0 else 0, env, seed=0)
        >>> len(short.rules()), short.comparison.agreement
        (2, 1.0)
    """
    checks.instance("env", env, gym.Env)
    most, steps = (
        checks.whole("max_rules", max_rules, 1, MAX_RULES),
        checks.whole("steps", steps, 1),
    )
    seed = checks.seed_or_entropy(seed)
    design = design_for(teacher, env, names, action_names, action_bins)
    with (
        trial(env, 1, seed, use_mask, max_episode_steps, progress=False) as (played_in, run),
        Bar("Distilling", steps, shown=checks.flag("progress", progress)) as bar,
    ):
        assert isinstance(played_in, gym.Env)
        imitation = _Imitation(
            design,
            teacher_of(teacher, played_in, design, seeding.derived(seed, "teacher")),
            Episodes(played_in, design, run, seed, bar.update),
            steps,
            seed,
        )
        short = imitation.measured(imitation.search(most))
    short.env_sources = sources.of(env)
    matching.remember_id(short, env, use_mask=use_mask)
    return short


class _Imitation:
    def __init__(
        self, design: Design, teacher: Teacher, episodes: Episodes, steps: int, seed: int
    ) -> None:
        self._design, self._teacher, self._episodes = design, teacher, episodes
        self._steps = {stage: share * steps for stage, share in _SHARES.items()}
        self._random = np.random.default_rng(seeding.derived(seed, "search"))
        length = float(episodes.play(teacher.player, "length", 3).visits.lengths.mean())
        episodes.suit_length(length)
        self._steps_of_a_seed = length * episodes.episodes_of_a_seed

    def _seed(self) -> int:
        return int(self._random.integers(2**63))

    def _examples(self, visits: Visits, most: int) -> Examples:
        steps = np.sort(self._random.permutation(len(visits.numbers))[:most])
        return self._teacher.examples(visits, steps)

    def search(self, most: int) -> Lines:
        episodes, design = self._episodes, self._design
        rows = min(_FITTED_STATES, _MOST_NUMBERS // len(design.observations.names))
        seeds_of_a_round = self._steps["imitation"] / (_ROUNDS + 1) / self._steps_of_a_seed
        seeds = max(round(seeds_of_a_round), 1)
        played = episodes.play(self._teacher.player, "teacher", seeds, keeps=True)
        gathered = [self._examples(played.visits, 2 * _NEW_STATES)]
        lines: Lines = ()
        field, flawless = [], 0
        for number in range(_ROUNDS):
            every = Examples.joined(gathered)
            drawn = self._random.permutation(len(every.numbers))[:rows]
            sample = Examples(every.numbers[drawn], every.costs[drawn])
            start = lines if number % _RESTART else ()
            lines = fitting.fit(
                design,
                sample,
                most,
                start,
                price=_PRICES[number // _RESTART % len(_PRICES)],
                seed=self._seed(),
            )
            played = episodes.play(as_core(design, lines), f"round {number}", seeds, keeps=True)
            gathered.append(self._examples(played.visits, _NEW_STATES))
            field.append(lines)
            flawless = 0 if Examples.joined(gathered).paid(lines).any() else flawless + 1
            # The teacher is such a list itself, and was asked to be imitated, not bettered.
            if flawless == 3:
                return lines
            if episodes.steps > 2 * self._steps["imitation"]:
                break
        race = Race(design, episodes, self._steps_of_a_seed)
        best = race.best(field, self._steps["choice"])
        scales = _spreads(Examples.joined(gathered).numbers)
        stations = race.tuned(best, scales, self._steps["tuning"], self._seed())
        return race.best([best, *stations[::-2][:4]], self._steps["final"])

    def measured(self, lines: Lines) -> ShortPolicy:
        """Return the policy, with what it and the teacher earn on seeds that chose nothing."""
        seeds = max(round(self._steps["comparison"] / 2 / self._steps_of_a_seed), 5)
        ours = self._episodes.play(as_core(self._design, lines), "last", seeds, keeps=True)
        theirs = self._episodes.play(self._teacher.player, "last", seeds)
        agreement = float((self._examples(ours.visits, _FITTED_STATES).paid(lines) == 0).mean())
        comparison = Comparison(
            *_mean_and_error(ours.returns),
            *_mean_and_error(theirs.returns),
            len(ours.returns),
            agreement,
        )
        allowed = self._design.heads.allowed(ours.visits.flags)
        decided = np.bincount(deciders(lines, ours.visits.numbers, allowed), minlength=len(lines))
        return ShortPolicy.of_lines(self._design, lines, decided.tolist(), comparison)


def _spreads(numbers: Floats) -> Floats:
    """Return each observable's standard deviation, without its outliers."""
    finite = np.nan_to_num(numbers, posinf=0, neginf=0).clip(-1e100, 1e100)
    spreads: Floats = finite.clip(*np.quantile(finite, [0.01, 0.99], axis=0)).std(0)
    return np.where(spreads > 0, spreads, 1)


def _mean_and_error(returns: Floats) -> tuple[float, float]:
    return float(returns.mean()), float((returns - returns[0]).std(ddof=1)) / math.sqrt(
        len(returns)
    )
