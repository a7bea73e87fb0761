"""An agent that amplifies its own policy over whole episodes."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import gymnasium as gym
import numpy as np

from meps import Agent, BaseAgent, Coupling, Memory
from meps._base.costs import Costs, costs
from meps._encoding import vectors
from meps._util import checks, locking
from meps.explain import Explanation
from meps_quantum.amplification import circuit, sequences
from meps_quantum.amplification.base import AmplifyingAgent
from meps_quantum.amplification.schedule import MAX_ITERATIONS, Odds, Schedule, ScheduleName
from meps_quantum.amplification.sequences import WON, Sequences
from meps_quantum.arrays import Floats, drawn
from meps_quantum.hamiltonians import sectors
from meps_quantum.photonics.programs import Backend

_MOST_TRIES, _MOST_REWARDS = 10**8, 20_000
"""Past these, `learn_until` gives up."""


class _Prepared(NamedTuple):
    """The superposition of sequences that the h-values give."""

    learned_steps: int
    policy: Floats
    """By percept and action."""
    chances: Floats
    """By node: of losing and of winning."""


@dataclasses.dataclass
class _Episode:
    """One try. Its outcome is drawn first, and then each action given that outcome."""

    iterations: int
    wins: bool
    depolarised: bool
    node: int
    steps: list[tuple[int, int]] = dataclasses.field(default_factory=list)
    """The node and the action of each."""
    awaits_reward: bool = False


class HybridAgent(AmplifyingAgent, family="hybrid"):
    """A mePS agent that looks for rewarded episodes by amplitude amplification.

    Its policy prepares a superposition of all action sequences. Before each episode that it plays,
    it spends k episodes in that superposition on Grover iterations, and then measures the sequence
    to play. An episode is rewarded if its return is above 0. Only such an episode changes the
    h-values, by the usual update with the glow of its steps.

    `meps.Result.costs` counts both kinds of episode. A frozen agent plays its policy classically,
    and so does `meps.evaluate`. The agent takes no masks and no vector environments.
    :doc:`/docs/amplification` is the guide.

    Args:
        memory: The `meps.Memory` of the policy.
        task: An environment whose episodes are deterministic, start alike and have one length. Let
            one that would end early idle until its time limit. The simulator now plays every
            sequence once, which takes a few seconds for 65,536 sequences of eight steps. Copies and
            files keep that table. A very rare random event can pass the checks, so training
            compares each step with the table, and raises an error where they differ.
        schedule: With ``"random"`` the agent does not know its chance of a reward. It draws k
            uniformly below a bound, which starts at 1, grows by a factor of 1.2 after each failure,
            and returns to 1 after a success. With ``"best"`` it knows that chance, and takes the k
            with the most successes for its cost.
        max_iterations: The largest k, which by default is not limited. With 0 the agent is
            classical, which makes it the baseline to compare with.
        noise: The probability that one iteration depolarises, which makes the sequence uniformly
            random. The agent keeps k below 1.5 coherence times, which is about 1.5 / ``noise``.
        backend: ``"native"``, or ``"strawberryfields"`` to take the chance of each try from running
            `program`. That needs a ``max_iterations`` of up to 16.
        **options: Arguments of `meps.Agent`, except ``forgetting`` and ``update``. Here
            ``glow_damping`` is 0 by default, so that a reward reaches all steps of its episode
            alike.

    Raises:
        ValueError: If the task is stochastic, has episodes of several lengths, has more than
            :math:`2^{20}` sequences or rewards none, or if the options would let a failure change
            the policy.

    Example:
        >>> import meps
        >>> env = gym.make("meps/CombinationLock-v0", dials=4)
        >>> agent = HybridAgent.for_env(env, seed=0)
        >>> agent.success_probability
        0.00390625
        >>> result = meps.train(agent, env, episodes=100, seed=0)
        >>> agent.success_probability > 0.99
        True
    """

    takes_reward_parts = False
    _episode: _Episode | None = None
    _prepared: _Prepared | None = None
    _failures = 0

    def __init__(
        self,
        memory: Memory,
        *,
        task: gym.Env[Any, Any],
        schedule: ScheduleName = "random",
        max_iterations: int | None = None,
        noise: float = 0.0,
        backend: Backend = "native",
        **options: Any,
    ) -> None:
        checks.options(options, HybridAgent, Agent)
        checks.instance("task", task, gym.Env)
        options["coupling"] = options.get("coupling") or Coupling(task)
        given: dict[str, Any] = {"schedule": schedule, "max_iterations": max_iterations}
        options.setdefault("glow_damping", 0.0)
        classical = Agent(memory, **options)
        self._adopt(classical, noise=noise, backend=backend, **given)
        self._sequences = sequences.tabulate(task, self._walker.port, self._actions)

    def _adopt(self, classical: Agent, **options: Any) -> None:
        if classical.update is not None or np.any(classical.forgetting):
            raise ValueError(
                "only rewarded episodes may change a hybrid agent's policy, since it never sees "
                "the others in a superposition; leave out forgetting and update"
            )
        self._start(classical, Schedule(iteration_cost=1, **options))
        self._actions = sectors.every_action(self._walker.port.choices([]))

    @classmethod
    def for_env(cls, env: vectors.AnyEnv, **options: Any) -> Self:
        """Make an agent with a memory of two layers, whose task is this environment.

        Args:
            env: The environment, which must meet the conditions on ``task``.
            **options: Arguments of `meps.Agent.for_env` and of `HybridAgent`.

        Returns:
            The untrained agent.
        """
        options.setdefault("task", env)
        return super().for_env(env, **options)

    @classmethod
    def from_options(cls, env: gym.Env[Any, Any], **options: Any) -> Self:
        return super().from_options(env, task=env, **options)

    @classmethod
    def option_names(cls) -> list[str]:
        shapes = ["io", "bins", "action_bins"]
        return [*shapes, *(name for name in super().option_names() if name != "task")]

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Play the next action of the measured sequence, which an episode's first call draws.

        Args:
            observation: An observation of the environment.
            mask: It must be None unless the agent is frozen, since all sequences are amplified.

        Returns:
            The action, in the form that the environment takes.

        Raises:
            ValueError: If there is a mask, or the task does not go as it did when the agent was
                made.
        """
        if not self.learning:
            action = self._classical.act(observation, mask=mask)
            self._spend(calls=1, shots=1)
            return action
        if mask is not None:
            raise ValueError("a hybrid agent amplifies all sequences, and so takes no mask")
        table, port = self._sequences, self._walker.port
        node = table.root if self._episode is None else self._episode.node
        if node <= WON:
            raise sequences.varying(
                f"one went on after {table.length:,} steps, with no end_episode"
            )
        if tuple(port.percept(observation)) != table.percepts[table.shown[node]]:
            raise _other_task(f"the observation {checks.brief(observation)}")
        if self._episode is None:
            self._episode = self._amplify()
        self._spend(calls=2 * self._episode.iterations + 1, shots=1)
        self._episode.awaits_reward = True
        return port.action(self._actions[self._advance(self._episode)])

    def learn(self, reward: float | Sequence[float]) -> None:
        """Take the latest action's reward, and update the h-values once an episode is won.

        Args:
            reward: A number, or a list of parts that are summed.

        Raises:
            ValueError: If the same actions earned another reward when the agent was made.
        """
        reward, episode = checks.total_reward(reward), self._episode
        if episode is None or not (episode.awaits_reward and self.learning):
            return
        if reward != self._sequences.rewards[episode.steps[-1]]:
            raise _other_task(f"the reward {reward}")
        episode.awaits_reward = False
        if episode.node <= WON:
            self._finish(episode)

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """End the episode. One that was cut short teaches nothing.

        Args:
            observation: The episode's last observation, which this agent does not use.
            truncated: Whether the episode was cut short.

        Raises:
            ValueError: If the episode ended early without being cut short.
        """
        episode, self._episode = self._episode, None
        self._classical.end_episode()
        if episode is not None and episode.node > WON and not truncated and self.learning:
            length = self._sequences.length
            raise sequences.varying(f"one took {length:,} steps and another {len(episode.steps):,}")

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Return the probabilities of the learned policy, before any amplification.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.

        Returns:
            A dictionary from actions to their probabilities.
        """
        return self._classical.action_probabilities(observation, mask=mask)

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> Explanation:
        """Explain the learned policy before any amplification, as `meps.Agent.explain` does.

        Args:
            observation: An observation, as `act` takes it.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.
            top: The most lines to print in each list.

        Returns:
            A `meps.explain.Explanation`, with a note of the `success_probability`.
        """
        found = self._classical.explain(observation, action=action, mask=mask, top=top)
        note = f"Unamplified, this policy wins with probability {self.success_probability:.3g}."
        return dataclasses.replace(found, notes=(*found.notes, note))

    @locking.locked
    def learn_until(self, success_probability: float) -> Costs:
        """Train on the agent's own task until its policy is likely enough to earn a reward.

        The outcome has the same distribution as with `meps.train`. It is far quicker, since
        failures change nothing, and so only their number is drawn.

        Args:
            success_probability: The `success_probability` to reach.

        Returns:
            The costs, in the form of `meps.Result.costs`. They have one point for the start, and
            one for each rewarded episode.

        Raises:
            ValueError: If the agent is frozen, or the probability is out of its reach.
        """
        wanted = checks.number("success_probability", success_probability, 0, 1)
        if not self.learning:
            raise ValueError("the agent is frozen; set learning = True first")
        self.abandon_episode()
        length, played, spent = self._sequences.length, [0], [self._spending]
        uniform = self._walker.core.uniform
        while (odds := self._odds()).prepared < wanted:
            found = self._schedule.search(
                odds, uniform, max_tries=_MOST_TRIES, failures=self._failures
            )
            if not found.succeeded or len(played) > _MOST_REWARDS:
                raise ValueError(
                    f"the policy wins with probability {odds.prepared:.3g} after "
                    f"{len(played) - 1:,} rewards, and {wanted} seems out of reach; ask for less, "
                    "or change the memory"
                )
            calls, shots = length * (2 * found.iterations + found.tries), length * found.tries
            self._spend(coherent_episodes=found.iterations, calls=calls, shots=shots)
            episode = _Episode(0, True, found.depolarised, self._sequences.root)
            for _ in range(length):
                self._advance(episode)
            self._finish(episode)
            played.append(played[-1] + found.tries)
            spent.append(self._spending)
        episodes = np.array(played)
        return costs(length * episodes, episodes, np.subtract(spent, spent[0]), self.num_parameters)

    @property
    @locking.locked
    def success_probability(self) -> float:
        """The exact probability that the policy earns a reward with no amplification."""
        return self._odds().prepared

    def program(self, *, iterations: int = 1) -> Any:
        """Export one try as a photonic circuit, like that of Saggio and others (arXiv:2103.06294).

        All rewarded sequences form one level, and all others a second. Each level has a qubit for
        the reward, so one photon runs through four modes. It ends in mode 2 if the try is rewarded,
        and else in mode 0. The circuit has the present `success_probability`, and no noise.

        Args:
            iterations: The number of Grover iterations.

        Returns:
            A Strawberry Fields program, for ``Engine("fock")`` with a ``cutoff_dim`` of 2.
        """
        count = checks.whole("iterations", iterations, 0, MAX_ITERATIONS)
        return circuit.program(self.success_probability, count)

    def blackbird(self, *, iterations: int = 1) -> str:
        """Export the circuit of `program` as text, with a source and detectors.

        Args:
            iterations: The number of Grover iterations.

        Returns:
            A script in Blackbird, the circuit language of Strawberry Fields.
        """
        count = checks.whole("iterations", iterations, 0, MAX_ITERATIONS)
        return circuit.blackbird(self.success_probability, count)

    @property
    def options(self) -> dict[str, Any]:
        """The options of the amplification. The classical ones are in ``classical.options``."""
        return super().options | {"backend": self._schedule.backend}

    def select_episode(self, index: int) -> None:
        """Refuse a vector environment, since each try depends on the outcome of the one before.

        :meta private:
        """
        BaseAgent.select_episode(self, index)

    def abandon_episode(self) -> None:
        self._episode = None
        super().abandon_episode()

    def file_state(self) -> dict[str, Any]:
        return super().file_state() | {
            "sequences": self._sequences.stored(),
            "failures": self._failures,
            "episode": self._episode and dataclasses.asdict(self._episode),
        }

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        self = cls.__new__(cls)
        self._adopt(Agent.from_file_state(state["classical"]), **state["options"])
        self._restore_spending(state)
        clips, width = len(self.memory.clips), len(self._actions)
        self._sequences = table = Sequences.restored(state["sequences"], clips, width)
        self._failures = checks.whole("failures", state["failures"], 0, 2**40)
        if (stored := state["episode"]) is not None:
            wins, depolarised, awaits = (
                checks.flag(name, stored[name]) for name in ("wins", "depolarised", "awaits_reward")
            )
            iterations = checks.whole("iterations", stored["iterations"], 0, MAX_ITERATIONS)
            self._episode = episode = _Episode(
                iterations, wins, depolarised, table.root, [], awaits
            )
            checks.whole("the number of steps", len(stored["steps"]), 1, table.length)
            for _, action in stored["steps"]:
                episode.steps.append(
                    (episode.node, checks.whole("an action", action, 0, width - 1))
                )
                episode.node = int(table.children[episode.steps[-1]])
        return self

    def _prepare(self) -> _Prepared:
        if self._prepared is None or self._prepared.learned_steps != self.learned_steps:
            table, numbers = self._sequences, {a: n for n, a in enumerate(self._actions)}
            policy = np.zeros((len(table.percepts), len(numbers)))
            for row, percept in zip(policy, table.percepts, strict=True):
                found = self._walks.policy(self._walker, percept)
                row[[numbers[each] for each in found.chain.actions]] = found.probabilities
            self._prepared = _Prepared(self.learned_steps, policy, table.chances(policy))
        return self._prepared

    def _odds(self) -> Odds:
        both = self._prepare().chances, self._sequences.uniform_chances
        losing, winning = both[0][-1].tolist()
        # Normalised, so that rounding leaves no chance of a loss where no sequence loses.
        return Odds(winning / (losing + winning), float(both[1][-1, WON] / both[1][-1].sum()))

    def _amplify(self) -> _Episode:
        found = self._schedule.attempt(self._odds(), self._failures, self._walker.core.uniform)
        self._spend(coherent_episodes=found.iterations, calls=0, shots=0)
        return _Episode(found.iterations, found.succeeded, found.depolarised, self._sequences.root)

    def _advance(self, episode: _Episode) -> int:
        """Draw the next action, given whether the episode wins."""
        table, node, prepared = self._sequences, episode.node, self._prepare()
        following = table.children[node], int(episode.wins)
        if episode.depolarised:
            weights = table.uniform_chances[following]
        else:
            weights = prepared.policy[table.shown[node]] * prepared.chances[following]
        action = drawn(weights, self._walker.core.uniform())
        episode.steps.append((node, action))
        episode.node = int(table.children[node, action])
        return action

    def _finish(self, episode: _Episode) -> None:
        table, walker = self._sequences, self._walker
        if episode.node != WON:
            self._failures += 1
            # These updates change no h-value, but a history counts its steps by them.
            prepared = self._prepare()
            for _ in episode.steps:
                walker.core.learn(0.0)
            self._prepared = prepared._replace(learned_steps=self.learned_steps)
            return
        self._failures = 0
        # All before the first update, since the whole sequence came from one policy.
        percepts = (table.percepts[table.shown[node]] for node, _ in episode.steps)
        policies = [self._walks.policy(walker, percept) for percept in percepts]
        for policy, (node, action) in zip(policies, episode.steps, strict=True):
            # Noise can give an action that no walk leads to.
            if (number := policy.chain.actions.get(self._actions[action])) is None:
                walker.core.light_nothing()
            else:
                policy.light(walker, number)
            walker.core.learn(float(table.rewards[node, action]))
        walker.core.end_episode()


def _other_task(what: str) -> ValueError:
    return ValueError(
        f"{what} is not what the same actions gave when the agent was made, so the task is "
        "stochastic or has changed; a hybrid agent needs the deterministic task that it began with"
    )
