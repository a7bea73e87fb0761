"""An agent that trains the complex coefficients of its Hamiltonian."""

import collections
import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Never, Self

import numpy as np

from meps import Coupling, Memory, OneOf, _core
from meps._encoding import players, vectors
from meps._encoding.bins import Bins
from meps._encoding.coupling import Spaces, encoding_of, two_layers
from meps._encoding.ports import Port
from meps._graph.memory import Hyperedge, graph_of
from meps._util import checks, locking
from meps.explain.chains import MAX_CHAINS
from meps.storage import couplings, memories, sources
from meps.storage.container import typed
from meps_quantum import arrays
from meps_quantum.adam import Adam
from meps_quantum.arrays import Floats
from meps_quantum.gradient_agent import GradientAgent
from meps_quantum.hamiltonians import sectors
from meps_quantum.hamiltonians.operator import Hamiltonian
from meps_quantum.hamiltonians.sectors import Clips, Particles, Phases
from meps_quantum.trails import Trails
from meps_quantum.variational.critic import Critic, Round
from meps_quantum.variational.explanation import VariationalExplanation
from meps_quantum.variational.options import Options
from meps_quantum.variational.policy import Policy, Situation
from meps_quantum.variational.shots import estimated_gradient

_H_SPREAD = 0.3
"""Of the first h-values. Equal ones would keep hidden clips alike for ever."""
_KNOWN = 4096
"""How many situations keep their probabilities."""


class VariationalAgent(GradientAgent, family="variational"):
    """An agent that learns both the weights and the phases of its Hamiltonian from rewards.

    It deliberates as a `HamiltonianAgent` does under the scheme ``"forward"``, with the weights
    :math:`e^h`. A run with no click gives a uniformly random action. It has no rules and no
    history.

    The agent keeps the mean return of each action for each percept, over about its latest 20 tries.
    After each batch, Adam moves every h-value and phase up the gradient of the expected return that
    those means give. The table of means has no part in acting. :doc:`/docs/variational` is the
    guide.

    Args:
        memory: The `meps.Memory` whose hyperedges make the Hamiltonian. `for_env` makes one with a
            hidden layer.
        coupling: The `meps.Coupling` to an environment. Without one, the agent takes clip names.
        particles: ``"bosons"``, ``"hard_core"`` or ``"fermions"``, as for `Hamiltonian`.
        dephasing: A number d from 0, which is fully coherent, to 1, which is a classical walk. The
            Hamiltonian is scaled by 1 - d, and each hyperedge also jumps at the rate d times its
            weight. Values between 0 and 1 need a density matrix, whose cost grows with the square
            of the number of states.
        dt: The time between measurements.
        measurements: The most measurements in one run.
        train_phases: With False only the h-values learn, and the phases start at 0.
        learning_rate: The step size of Adam.
        batch: The number of actions for one step of Adam.
        glow_damping: Below 1, an action also collects the later rewards of its episode, each times
            1 - ``glow_damping`` for every step between.
        gradient_shots: By default the gradients are exact. A number estimates them from counts, as
            a device would. The agent then moves all parameters by about 0.05, both ways along some
            random orthogonal directions, and takes this many shots at each setting for each percept
            of the batch.
        directions: The most directions that such an estimate tries. It never tries more than there
            are parameters.
        h_values: A dictionary from ``(tail, head)`` to first h-values. The others are drawn near
            those of the memory.
        phases: The same for the first phases, in radians. The others are drawn uniformly.
        seed: The seed of the agent's choices and of the first values, which the copies in an
            ensemble share. By default it comes from the operating system.

    Raises:
        ValueError: If the memory is too large to simulate, or the action includes hidden clips.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/XOR-v0")
        >>> agent = VariationalAgent.for_env(env, hidden=2, seed=0)
        >>> result = meps.train(agent, env, steps=6000, seed=0)
        >>> float(result.rewards[-1000:].mean()) > 0.8
        True
    """

    _known: dict[Situation, tuple[list[Clips], Floats, float]]

    def __init__(
        self,
        memory: Memory,
        *,
        coupling: Coupling | None = None,
        particles: Particles = "bosons",
        dephasing: float = 0.0,
        dt: float = 1.0,
        measurements: int = 64,
        train_phases: bool = True,
        learning_rate: float = 0.1,
        batch: int = 32,
        glow_damping: float = 1.0,
        gradient_shots: int | None = None,
        directions: int = 32,
        h_values: Mapping[Any, float] | None = None,
        phases: Phases | None = None,
        seed: int | None = None,
        **unknown: Never,
    ) -> None:
        checks.options(unknown, VariationalAgent)
        options = Options(
            particles=particles,
            dephasing=dephasing,
            dt=dt,
            measurements=measurements,
            train_phases=train_phases,
            learning_rate=learning_rate,
            batch=batch,
            glow_damping=glow_damping,
            gradient_shots=gradient_shots,
            directions=directions,
        ).checked()
        self._policy = Policy(memory, coupling, particles)
        seed = checks.seed_or_entropy(seed)
        self._random = _core.Random(seed)
        # An environment with an equal seed must not get the same stream.
        random, h = np.random.default_rng(_core.member_seeds(seed, 0)), self._policy.initial_h()
        angles = random.uniform(0, 2 * np.pi, len(h)) * options.train_phases
        self._parameters = np.column_stack([random.normal(h, _H_SPREAD), angles])
        self._change(options, h_values, phases)
        self._adam = Adam.fresh(self._parameters)
        self._trails: Trails[Round] = Trails()
        self._batch: list[tuple[Round, float]] = []
        self._critic = Critic()
        self._sources = None if coupling is None else encoding_of(coupling).sources
        sectors.warn_of_walk_rule(self._policy.graph)

    @classmethod
    def for_env(
        cls,
        env: vectors.AnyEnv,
        *,
        hidden: int | None = None,
        bodies: int | None = None,
        memory: Memory | None = None,
        bins: Bins | None = None,
        action_bins: Bins | None = None,
        **options: Any,
    ) -> Self:
        """Make an agent with one hidden layer, through which paths can interfere.

        Args:
            env: The environment.
            hidden: The number of hidden clips, by default 2.
            bodies: The most observables in a tail, by default 1.
            memory: A `meps.Memory` of your own, in place of ``hidden`` and ``bodies``.
            bins: The bins of continuous observations, as for `meps.Coupling`.
            action_bins: The bins of continuous actions, likewise.
            **options: Further arguments of `VariationalAgent`.

        Returns:
            The untrained agent.

        Raises:
            ValueError: If ``memory`` is given together with ``hidden`` or ``bodies``.
        """
        env = players.view(env, options.pop("player", None))
        coupling = options.pop("coupling", None) or Coupling(
            env, bins=bins, action_bins=action_bins
        )
        if memory is None:
            size = checks.whole("hidden", 2 if hidden is None else hidden, 1, 2**16)
            most = checks.whole("bodies", 1 if bodies is None else bodies, 1, 255)
            tails = [(count, 1) for count in range(1, most + 1)]
            flat, coupling = two_layers(coupling, tails)
            shown, acted = graph_of(flat).names.layers
            layers = [shown, [OneOf("hidden", range(size))], acted]
            memory = Memory(layers, io=[tails, [(1, len(acted))]])
        elif (hidden, bodies) != (None, None):
            raise ValueError("hidden and bodies describe a new memory; leave them out, or memory")
        return cls(memory, coupling=coupling, **options)

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        port = self._policy.port
        situation = Situation(tuple(port.percept(observation)), tuple(port.masked(mask)))
        actions, probabilities, _ = self._outcomes(situation)
        number = arrays.drawn(probabilities, self._random.uniform())
        self._collect(self._trails.light(Round(situation, number), self._options.glow_damping))
        self._shots += 1
        return port.action(actions[number])

    def learn(self, reward: float | Sequence[float]) -> None:
        """Credit the actions that glow, and take a step of Adam once a batch of them is complete.

        Args:
            reward: A number, or a list of parts that are summed.
        """
        reward, options = checks.total_reward(reward), self._options
        if not self._learning:
            return
        self._collect(self._trails.reward(reward, options.glow_damping))
        if len(self._batch) < options.batch:
            return
        gradient = self._gradient()
        step = self._adam.step(gradient, options.learning_rate) * (1, options.train_phases)
        self._parameters, self._known, self._batch = self._parameters + step, {}, []

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Return the exact probability of each action, including the random choice after no click.

        Args:
            observation: An observation of the environment.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.

        Returns:
            A dictionary from actions to their probabilities.
        """
        actions, probabilities, _ = self._outcomes(self._situation(observation, mask))
        result: dict[Any, float] = collections.defaultdict(float)
        for action, probability in zip(actions, probabilities.tolist(), strict=True):
            result[self._policy.port.key(list(action))] += probability
        return dict(result)

    @locking.locked
    def click_probability(self, observation: Any, *, mask: Any = None) -> float:
        """Return the probability that a run ends in a click, and not in a random action.

        Args:
            observation: An observation of the environment.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.

        Returns:
            The exact probability.
        """
        return self._outcomes(self._situation(observation, mask))[2]

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> VariationalExplanation:
        """Say how likely each action is, and how likely without phases, coherence or one clip.

        Args:
            observation: An observation of the environment.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.
            top: The most lines to print in each list.

        Returns:
            A `VariationalExplanation`, which you can print.
        """
        policy, names = self._policy, self._policy.graph.names
        top, situation = checks.whole("top", top, 1, MAX_CHAINS), self._situation(observation, mask)
        actions, probabilities, click = self._outcomes(situation)
        ranked = sorted(zip(actions, probabilities.tolist(), strict=True), key=lambda e: -e[1])
        chosen = ranked[0][0]
        if action is not None:
            chosen = tuple(policy.port.readout(action, dict(ranked).keys))

        def chance(percept: Clips, parameters: Floats = self._parameters, **changes: Any) -> float:
            options = dataclasses.replace(self._options, **changes)
            choice = policy.choice(situation._replace(percept=percept), options)
            found = policy.outcomes(choice, parameters, options)[0].tolist()
            return float(dict(zip(choice.actions, found, strict=True)).get(chosen, 0.0))

        percept = situation.percept
        without = {names.name(c): chance(tuple(o for o in percept if o != c)) for c in percept}
        before = dict(ranked).get(chosen, 0.0)
        return VariationalExplanation(
            percept=names.names(percept),
            action=names.names(chosen),
            probabilities={names.names(clips): probability for clips, probability in ranked},
            click_probability=click,
            without_phases=chance(percept, self._parameters * (1, 0)),
            dephased=chance(percept, dephasing=1.0),
            without=dict(sorted(without.items(), key=lambda each: -abs(each[1] - before))),
            _top=top,
        )

    @locking.locked
    def hamiltonian(self, observation: Any, *, mask: Any = None) -> Hamiltonian:
        """Return the Hamiltonian of an observation's walk, as it is with no dephasing.

        Args:
            observation: An observation of the environment.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.

        Returns:
            A `Hamiltonian`, which you can hand to qutip.

        Raises:
            ValueError: If the observation excites no tail.
        """
        policy, coherent = self._policy, dataclasses.replace(self._options, dephasing=0.0)
        choice = policy.choice(self._situation(observation, mask), coherent)
        if choice.walk is None:
            raise ValueError("the observation excites no tail, so nothing evolves")
        amplitudes = policy.amplitudes(choice, self._parameters, coherent)
        return Hamiltonian._of(policy.port, choice.walk.sector, amplitudes, 0)  # noqa: SLF001

    def replace(
        self,
        *,
        h_values: Mapping[Any, float] | None = None,
        phases: Phases | None = None,
        **options: Any,
    ) -> Self:
        """Make a copy with other options, such as ``dephasing=0.1``, or with other values.

        Args:
            h_values: New h-values by ``(tail, head)``. Those that are not given stay.
            phases: New phases, likewise.
            **options: New values for any of `options`.

        Returns:
            The copy.
        """
        checks.options(options, Options)
        changed, twin = dataclasses.replace(self._options, **options).checked(), self.copy()
        twin._change(changed, h_values, phases)  # noqa: SLF001
        return twin

    @property
    def h_values(self) -> dict[Hyperedge, float]:
        """The h-value of each ``(tail, head)``, whose exponential is the weight."""
        return self._named(self._parameters[:, 0])

    @property
    def phases(self) -> dict[Hyperedge, float]:
        """A dictionary from each ``(tail, head)`` to its phase, in radians from 0 to 2π."""
        return self._named(self._parameters[:, 1] % (2 * np.pi))

    @property
    def options(self) -> dict[str, Any]:
        """A dictionary of the options from ``particles`` to ``directions``."""
        return dataclasses.asdict(self._options)

    @property
    def memory(self) -> Memory:
        """The `meps.Memory` whose hyperedges make the Hamiltonian."""
        return self._policy.memory

    @property
    def coupling(self) -> Coupling | None:
        """The mapping between the environment's spaces and this agent's clips, or None."""
        return self._policy.coupling

    @property
    def num_parameters(self) -> int:
        """The number of h-values, plus that of the phases if they learn."""
        return len(self._parameters) * (1 + self._options.train_phases)

    @property
    def env_spaces(self) -> Spaces | None:
        encoding = self._policy.port.encoding
        return encoding.spaces if encoding else None

    def file_state(self) -> dict[str, Any]:
        return super().file_state() | {
            "memory": memories.stored(self.memory),
            "coupling": None if self.coupling is None else couplings.stored(self.coupling),
            "options": self.options,
            "parameters": self._parameters,
            "adam": vars(self._adam),
            "batch": [[_stored(each), earned] for each, earned in self._batch],
            "critic": self._critic.stored(_stored),
            "trail": self._trails.stored(_stored),
            "shots": self._shots,
            "random": np.array(self._random.state(), np.uint64),
        }

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        held, stored = sources.restored(state), state["coupling"]
        coupling = None if stored is None else couplings.restored(stored, held)
        options = {each.name: state["options"][each.name] for each in dataclasses.fields(Options)}
        self = cls(memories.restored(state["memory"]), coupling=coupling, seed=0, **options)
        self._parameters = arrays.stored_pairs(
            "parameters", state["parameters"], len(self._parameters)
        )
        self._adam = Adam.restored(state["adam"], len(self._parameters))
        self._batch = [(self._restored(r), checks.number("a return", g)) for r, g in state["batch"]]
        self._critic.restore(state["critic"], self._restored)
        self._trails.restore(state["trail"], self._restored)
        self._shots = checks.number("shots", state["shots"], 0, math.inf)
        self._random = _core.Random.restored(typed("random", state["random"], np.uint64).tolist())
        self._sources, self.learning = held, state["learning"]
        return self

    def __repr__(self) -> str:
        options = self._options
        return (
            f"<VariationalAgent with {self.num_parameters:,} parameters, "
            f"particles={options.particles!r}, dephasing={options.dephasing}>"
        )

    def _change(self, options: Options, h_values: Any, phases: Any) -> None:
        if options.particles != self._policy.particles:
            self._policy = Policy(self.memory, self.coupling, options.particles)
            # Other particles may reach other actions, which these are numbered among.
            self._trails, self._batch, self._critic = Trails(), [], Critic()
        self._policy.require_small(options)
        self._options, self._parameters = options, self._parameters.copy()
        for column, (name, given) in enumerate((("h_values", h_values), ("phases", phases))):
            values = self._policy.by_edge(name, given)
            self._parameters[list(values), column] = list(values.values())
        self._known = {}

    def _gradient(self) -> Floats:
        policy, parameters, options = self._policy, self._parameters, self._options
        slopes = self._critic.slopes(self._batch, lambda s: len(policy.choice(s, options).actions))
        gradient = np.zeros_like(parameters)
        if options.gradient_shots is None:
            for situation, each in slopes.items():
                gradient += policy.gradient(
                    policy.choice(situation, options), parameters, options, each
                )
        else:
            random = np.random.default_rng(int(self._random.uniform() * 2**53))
            gradient, shots = estimated_gradient(policy, slopes, parameters, options, random)
            self._shots += shots
        return gradient

    @property
    def _port(self) -> Port:
        return self._policy.port

    def _collect(self, complete: list[tuple[Round, float]]) -> None:
        if self._learning:
            self._batch += complete

    def _situation(self, observation: Any, mask: Any) -> Situation:
        port = self._policy.port
        return Situation(port.configuration(observation), tuple(port.masked(mask)))

    def _outcomes(self, situation: Situation) -> tuple[list[Clips], Floats, float]:
        """Return the actions, their probabilities and a click's. They are kept until a step."""
        if (found := self._known.get(situation)) is None:
            choice = self._policy.choice(situation, self._options)
            outcomes = self._policy.outcomes(choice, self._parameters, self._options)
            if len(self._known) >= _KNOWN:
                self._known = {}
            found = self._known[situation] = (choice.actions, *outcomes)
        return found

    def _named(self, values: Floats) -> dict[Hyperedge, float]:
        numbered = dict(zip(self._policy.numbers, values.tolist(), strict=True))
        return sectors.named_phases(self._policy.graph, numbered)

    def _restored(self, stored: Any) -> Round:
        last = len(self.memory.clips) - 1
        percept, masked = (
            tuple(sorted({checks.whole("a clip", clip, 0, last) for clip in stored[name]}))
            for name in Situation._fields
        )
        count = len(
            self._policy.choice(situation := Situation(percept, masked), self._options).actions
        )
        return Round(situation, checks.whole("the action", stored["action"], 0, count - 1))


def _stored(latest: Round) -> dict[str, Any]:
    return latest.situation._asdict() | {"action": latest.action}
