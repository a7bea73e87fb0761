"""The agent: h-values on a memory, a random walk that acts, and an update that learns."""

import collections
import copy
import functools
from collections.abc import Iterable, Sequence
from typing import Any, Never, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._base.runs import Floats, NativeEnsemble, NativeLoop, Run
from meps._encoding.coupling import Coupling, encoding_of
from meps._encoding.ports import NAME_SETS
from meps._encoding.sources import Sources
from meps._graph.clips import ClipSet
from meps._graph.memory import Memory
from meps._util import checks
from meps._util.locking import locked
from meps._walk import native, pruning, saving, teaching, transfer
from meps._walk.base import WalkAgent, walker_of
from meps._walk.history import History
from meps._walk.policies import Proportional, Softmax
from meps._walk.settings import Settings
from meps._walk.updates import Average, Baseline
from meps._walk.walker import Walker
from meps.explain.chains import MAX_CHAINS
from meps.explain.explanation import Explanation, explanation
from meps.explain.walks import EstimateWarning, estimated
from meps.storage.origins import TrainedIn

_DEFAULT_POLICY = Softmax()


class Agent(WalkAgent, family="meps"):
    """A Multi-Excitation Projective Simulation agent.

    A call that raises leaves its h-values and glow as they were. Queries change nothing.

    Args:
        memory: The hypergraph to walk on.
        coupling: Joins it to an environment's spaces. With none, an observation is a set of clip
            names, and an action is the frozenset of excited action clips.
        policy: `Softmax` or `Proportional`.
        update: `Baseline`, `Average`, or None for the paper's rule,
            h += reward * glow - forgetting * (h - initial h).
        forgetting: The paper's gamma, from 0 to 1, or one for each pair of layers.
        glow_damping: The paper's eta, likewise. At 1, only the last walk is rewarded.
        initial_h: For hyperedges that bring none of their own: 1, or 0 under `Average`.
        walk_limit: A walk with more steps raises `WalkError`.
        seed: Of the agent's own random stream.

    >>> edges = {(("hungry", "rich"), ("restaurant",)): 3.0, (("hungry",), ("cook",)): 1.0}
    >>> memory = Memory.from_edges(edges, actions=["restaurant", "cook"])
    >>> agent = Agent(memory, policy=Proportional(), seed=0)
    >>> agent.action_probabilities({"hungry", "rich"})
    {frozenset({'cook'}): 0.25, frozenset({'restaurant'}): 0.75}
    >>> agent.act({"hungry"})
    frozenset({'cook'})
    >>> agent.learn(2.0)
    >>> agent.h({"hungry"}, {"cook"})
    3.0
    """

    _takes_single_steps = True

    def __init__(
        self,
        memory: Memory,
        *,
        coupling: Coupling | None = None,
        policy: Softmax | Proportional = _DEFAULT_POLICY,
        update: Baseline | Average | None = None,
        forgetting: float | Sequence[float] = 0.0,
        glow_damping: float | Sequence[float] = 1.0,
        initial_h: float | None = None,
        walk_limit: int = 100_000,
        seed: int | None = None,
        **unknown: Never,
    ) -> None:
        checks.options(unknown, Agent)
        checks.instance("memory", memory, Memory)
        if coupling is not None:
            checks.instance("coupling", coupling, Coupling)
        settings = Settings(policy, update, forgetting, glow_damping, initial_h, walk_limit)
        self._walker = Walker(memory, coupling, settings, checks.seed_or_entropy(seed))
        self._sources = None if coupling is None else encoding_of(coupling).sources

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Walk from the observation to an action, and let the path glow.

        The observation may be a set of clip names, or hold labels in place of numbers. Hyperedges
        into actions that ``mask`` leaves out are irrelevant. It has Gymnasium's form for the action
        space, or is the set of the allowed actions' names.
        """
        walker = self._walker
        port = walker.port
        try:
            masked = None if mask is None else port.masked(mask)
            # Numbers come at every step, and are spared the call that looks for labels.
            try:
                encode = port.sight if self._learning else port.encode
                row = None if type(observation) in NAME_SETS else encode(observation)
            except (TypeError, ValueError):
                if walker.graph.names.open_groups:
                    raise
                row = None
            if row is None:
                row = port.encode_labels(observation)
            return port.decode(walker.core.act(row, masked))
        except _core.WalkError as error:
            raise walker.graph.names.walk_error(error) from None

    def learn(self, reward: float | Sequence[float]) -> None:
        """Update the h-values with a reward for the latest action, or one per pair of layers."""
        if type(reward) is float or (type(reward) is int and reward.bit_length() < 64):
            self._walker.core.learn(reward)
        else:
            parts = checks.per_pair("the reward", reward, self.num_layer_pairs)
            self._walker.core.learn_parts(parts)

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """Clear the glow, so that no later reward reaches this episode's hyperedges."""
        self._walker.core.end_episode()

    @locked
    def step_probabilities(self, configuration: Any, *, mask: Any = None) -> dict[ClipSet, float]:
        """Return the exact probability of each configuration after one step (Appendix B).

        ``configuration`` is a set of clip names, or an observation. The result is empty where no
        hyperedge is relevant.
        """
        core, port, names = self._walker.core, self._walker.port, self._walker.graph.names
        masked = port.masked(mask)
        result: dict[tuple[int, ...], float] = collections.defaultdict(float)
        with names.in_errors():
            for following, p in core.transitions(port.configuration(configuration), masked):
                result[following] += p
        return {names.names(following): p for following, p in result.items()}

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Return the exact probability of each action, summed over all walks.

        Composite actions are keyed by tuples, in the order of their space. If the walks reach more
        than 2,500 configurations, the result is sampled, with an `explain.EstimateWarning`.
        """
        walker = self._walker
        with walker.graph.names.in_errors():
            endings = walker.walks(mask).endings(walker.port.configuration(observation))
        # Bins of an integer Box may stand for the same action.
        result: dict[Any, float] = collections.defaultdict(float)
        for clips, probability in endings.probabilities.items():
            result[walker.port.key(list(clips))] += probability
        if endings.samples:
            checks.warn(estimated(endings.samples), EstimateWarning)
        return dict(result)

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> Explanation:
        """Say how likely each action is, which chains of thought lead to one, and what mattered.

        Args:
            action: The one to explain, as `act` returns it or by its clips' names. The default is
                the likeliest, and names that leave a part open mean the likeliest with them.
            top: How many chains to find, and how many lines of each kind to print.

        >>> edges = {(("hungry", "rich"), ("restaurant",)): 3.0, (("hungry",), ("cook",)): 1.0}
        >>> memory = Memory.from_edges(edges, actions=["restaurant", "cook"])
        >>> Agent(memory, policy=Proportional()).explain({"hungry", "rich"}, action="cook").without
        {'rich': 1.0, 'hungry': 0.0}
        """
        port, graph, walks = self._walker.port, self._walker.graph, self._walker.walks(mask)
        top = checks.whole("top", top, 1, MAX_CHAINS)
        has_favourite = port.favourite is not None and port.favourite not in walks.masked
        guess = "predicts the commonest class" if has_favourite else "acts uniformly at random"
        with graph.names.in_errors():
            percept = port.configuration(observation)
            if action is not None:
                action = tuple(port.readout(action, lambda: walks.endings(percept).ranked()))
            return explanation(walks, graph, percept, action, top, guess, self._walker.untaught())

    @locked
    def teach(self, demonstrations: Iterable[Sequence[Any]], *, confidence: float = 0.99) -> Floats:
        """Change the h-values until the agent does what was demonstrated.

        It raises the likelihood of the walks that agree with the demonstrations. Where those
        contradict each other, it takes after their frequencies. Pins and bans hold.

        Args:
            demonstrations: Each is (observation, action), or (observation, action, hidden) with
                the names of the hidden clips that apply. The walk must then pass through those,
                and through no other clip of their groups.
            confidence: Teaching stops once every demonstration is this likely. A lower one leaves
                later training more room to explore.

        Returns:
            For each demonstration, the probability that the agent now walks in agreement with it.

        Raises:
            ValueError: If a demonstration is malformed or no walk agrees with it, or the walks are
                too many to list. The agent is then as it was.

        >>> layers = [["cough", "rash"], ["cold", "allergy"], ["rest", "cream"]]
        >>> agent = Agent(Memory(layers, io=[(1, 1)]), seed=0)
        >>> agent.teach([("cough", "rest", "cold"), ("rash", "cream", "allergy")]).round(2).tolist()
        [0.99, 0.99]
        """
        confidence = checks.number("confidence", confidence, 0.5, 1 - 1e-9)
        with self._walker.graph.names.in_errors():
            return teaching.teach(self._walker, demonstrations, confidence)

    @locked
    def pruned(
        self,
        observations: Iterable[Any] | None = None,
        *,
        masks: Iterable[Any] | None = None,
        max_loss: float = 0.01,
    ) -> "Agent":
        """Return a new agent whose memory lists only the hyperedges that matter.

        Pinned hyperedges stay, and forbidden ones go. Enough others stay that no observation,
        given or not, meets a new dead end. A mask that was not given may still block what is left,
        and so may the occupied clips of an exclusive memory whose observations cannot be listed.

        Args:
            observations: Those in which the behaviour must be kept. The default is the whole
                observation space, if the agent has one of at most 100,000 values.
            masks: One for each observation. An agent that was trained with masks needs them.
            max_loss: The most probability that may move to other actions in any one observation.

        Returns:
            An agent with no history, whose ``edits.pruning`` holds the measured loss.

        Raises:
            ValueError: If observations or masks are needed or do not fit, or the walks are too
                many to list.
        """
        max_loss = checks.number("max_loss", max_loss, 0, 1)
        if self.trained_in.use_mask and masks is None:
            raise ValueError(
                "the agent was trained with masks, and without them pruning would keep actions "
                "that are never allowed; give observations and their masks="
            )
        with self._walker.graph.names.in_errors():
            self._walker.require_closed("pruned")
            walker = pruning.pruned(self._walker, observations, masks, max_loss)
        return _around(walker, copy.deepcopy(self._sources), self.trained_in, self.learning)

    @locked
    def transferred(self, memory: Memory, *, coupling: Coupling | None = None) -> "Agent":
        """Return a new agent on another memory, with all that this one has learned which fits.

        Clips are matched by name. A hyperedge that both memories have keeps its h-value and its
        edit, and a new one starts at its initial h. The values of a new required group all inherit
        what was learned without it, and hyperedges that differ only in a required group that is
        gone are averaged.

        Args:
            memory: It may have more clips or hyperedges, or fewer.
            coupling: That of the new agent. The default is this agent's.

        Returns:
            An agent with the same options, and no history.

        Raises:
            ValueError: If the coupling or the options do not suit the memory, or it has a place
                for nothing that was learned.
        """
        checks.instance("memory", memory, Memory)
        if coupling is not None:
            checks.instance("coupling", coupling, Coupling)
        try:
            walker = Walker(memory, coupling or self.coupling, self._walker.settings)
        except ValueError as error:
            advice = "" if coupling or not self.coupling else ". For other spaces, give coupling="
            raise ValueError(f"the agent does not suit the new memory: {error}{advice}") from None
        self._walker.require_closed("transferred")
        walker.require_closed("transferred")
        carried, learned = transfer.carry(self._walker, walker)
        if learned and not carried:
            raise ValueError(
                f"the new memory has none of the {learned:,} hyperedges that have learned; clips "
                "are matched by name, so give them the same names"
            )
        if coupling is None:
            return _around(walker, copy.deepcopy(self._sources), self.trained_in, self.learning)
        return _around(walker, encoding_of(coupling).sources, TrainedIn(), self.learning)

    @property
    @locked
    def history(self) -> "History[Agent] | None":
        """The leaves that have been recorded so far, or None. `train` records with ``history=``."""
        if (recorded := self._walker.core.history()) is None:
            return None
        as_leaf = functools.partial(_around, sources=self._sources, trained_in=self.trained_in)
        return History(recorded, self._walker, as_leaf)

    @locked
    def record_leaf(self, *, reward: float | None = None) -> None:
        """Add the agent as it is now to its `history`, unless the last leaf is of this step.

        ``reward`` is the mean since that leaf, for the learning curve.
        """
        interval = _core.Interval(1, False)
        if reward is not None:
            interval.step(checks.number("reward", reward), False)
        self.record_interval(interval)

    @property
    @locked
    def last_path(self) -> tuple[tuple[ClipSet, ClipSet], ...]:
        """The (tail, head) of each step of the latest walk."""
        walker = self._walker
        return tuple(walker.graph.named(tail, head) for tail, head, _ in walker.core.last_path())

    @property
    def policy(self) -> Softmax | Proportional:
        return self._walker.settings.policy

    @property
    def update(self) -> Baseline | Average | None:
        return self._walker.settings.update

    @property
    def forgetting(self) -> float | Sequence[float]:
        return self._walker.settings.forgetting

    @property
    def glow_damping(self) -> float | Sequence[float]:
        return self._walker.settings.glow_damping

    @property
    def options(self) -> dict[str, Any]:
        """Those that it was made with, from ``policy`` to ``walk_limit``."""
        return dict(vars(self._walker.settings))

    def native_loop(self, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
        return native.loop(self._walker, env, run)

    def native_seating(self, env: gym.Env[Any, Any], run: Run) -> _core.Seating | None:
        return native.seating(self._walker, env, run)

    def native_ensemble(self, env: gym.Env[Any, Any], run: Run) -> NativeEnsemble | None:
        return native.ensemble(self._walker, env, run)

    def likeliest_actions(self, rows: NDArray[np.int32]) -> tuple[NDArray[np.int64], Floats]:
        core, port, graph = self._walker.core, self._walker.port, self._walker.graph
        if not (port.keeps_order and core.decides_in_one_step()):
            return super().likeliest_actions(rows)
        with graph.names.in_errors():
            heads, probabilities = core.likeliest_heads(np.ascontiguousarray(rows))
            actions = [port.key(graph.edges.head(head)) for head in range(*graph.edges.heads_of(0))]
        return np.array(actions)[heads], probabilities

    def file_state(self) -> dict[str, Any]:
        return saving.stored(self._walker) | super().file_state()

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_file_state(state)
        self.__setstate__({"_walker": saving.restored(state, self._sources)})
        return self

    @locked
    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_walker": copy.deepcopy(self._walker)}

    @locked
    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # Past `__getstate__`, in which a subclass may drop what only a pickle cannot hold.
        twin = memo[id(self)] = type(self).__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._set_learning(self._learning)

    def _set_learning(self, learning: bool) -> None:
        self._learning = learning
        self._walker.core.set_learning(learning)

    def __repr__(self) -> str:
        return f"<Agent with {self.num_parameters:,} parameters, {self.policy}>"


def _around(
    walker: Walker, sources: Sources, trained_in: TrainedIn, learning: bool = True
) -> Agent:
    agent = Agent.__new__(Agent)
    agent.__setstate__({"_walker": walker, "_sources": sources, "_learning": learning})
    agent.remember_training(trained_in.env_id, use_mask=trained_in.use_mask)
    return agent


@locked
def changed_copy(agent: Agent, *, coupling: Coupling) -> Agent:
    """Return a copy with another coupling, and all that has been learned."""
    checks.instance("coupling", coupling, Coupling)
    walker = walker_of(agent).changed(coupling=coupling)
    encoding = walker.port.encoding
    sources = copy.deepcopy(agent.env_sources) or (encoding.sources if encoding else None)
    return _around(walker, sources, agent.trained_in, agent.learning)


def as_agent(source: object, *others: type) -> Any:
    """Return the `Agent` that holds another's h-values, or a memory's initial ones.

    `others` are the further types that the caller takes, and are returned as they are.
    """
    if isinstance(source, WalkAgent) and not isinstance(source, Agent):
        return source.classical  # type: ignore[attr-defined]
    checks.instance("agent", source, Agent, *others)
    return Agent(source, seed=0) if isinstance(source, Memory) else source
