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
from meps._encoding.ports import NAME_SETS, CoupledPort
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
    r"""A Multi-Excitation Projective Simulation (mePS) agent.

    The agent keeps a weight, the h-value, on each hyperedge of a `Memory`. It chooses an action by
    a random walk on that memory, and learns by changing the h-values of the hyperedges that it has
    used. :doc:`/docs/agents` explains both, and `for_env` makes an agent straight from an
    environment.

    A call that raises an error leaves the h-values and the glow as they were. Queries such as
    `explain` change nothing, not even the random stream.

    Args:
        memory: The hypergraph to walk on.
        coupling: The `Coupling` that joins the memory to an environment's spaces. Without one, an
            observation is a set of clip names, and an action is the frozenset of the excited action
            clips.
        policy: How h-values become probabilities, which is `Softmax` or `Proportional`.
        update: How rewards change h-values. It is `Baseline`, `Average`, or None for the paper's
            rule, which `learn` states.
        forgetting: The fraction of the way back to its initial value that each h-value goes at each
            update, from 0 to 1. This is the paper's :math:`\gamma`. It may also be a list with one
            number for each pair of layers.
        glow_damping: The fraction of its glow that a hyperedge loses at each walk, from 0 to 1.
            This is the paper's :math:`\eta`. At 1, a reward reaches only the latest walk. It may be
            a list too.
        initial_h: The first h-value of each hyperedge to which the memory gives none. The default
            is 1, or 0 under `Average`.
        walk_limit: The most steps that one walk may take.
        seed: The seed of the agent's own random stream. By default it is taken from the operating
            system.

    Raises:
        ValueError: If an option is out of range, if options do not go together, or if the coupling
            does not suit the memory.
        TypeError: If an option is unknown or has the wrong type.

    Example:
        >>> import meps
        >>> edges = {(("hungry", "rich"), ("restaurant",)): 3.0, (("hungry",), ("cook",)): 1.0}
        >>> memory = meps.Memory.from_edges(edges, actions=["restaurant", "cook"])
        >>> agent = meps.Agent(memory, policy=meps.Proportional(), seed=0)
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
        """Walk from an observation to an action, and make the hyperedges on the path glow.

        Observations and masks may be given by name, here and in all queries. A name is a whole clip
        name such as ``"fever=high"``, or just the label ``"high"`` if no other part of the space
        has that label too.

        Args:
            observation: A value of the observation space, in which labels may stand for their
                numbers, as in ``{"fever": "high", "ward": 2}``. The name of a bin stands for a
                number in it. You may also give the excited clips, as a set of whole clip names, a
                list, or one text such as ``"fever=high, ward=2"``.
            mask: The allowed actions, in the form that the action space's ``sample`` method takes,
                or as a set of names such as ``{"rest", "cream"}``. The walk takes no hyperedge into
                another action. If you name no value of some part of the action, that part stays
                free. Naming one bit of a ``MultiBinary`` keeps the other bits off.

        Returns:
            A value of the action space. An agent without a coupling returns the frozenset of the
            excited action clips.

        Raises:
            WalkError: If the walk ends without an action, or takes more than ``walk_limit`` steps.
            ValueError: If the observation or the mask is not valid.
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
                row = None
                if isinstance(port, CoupledPort) and walker.graph.names.open_groups:
                    row = encode(port.numbered(observation))
            if row is None:
                row = port.encode_labels(observation)
            return port.decode(walker.core.act(row, masked))
        except _core.WalkError as error:
            raise walker.graph.names.walk_error(error) from None

    def learn(self, reward: float | Sequence[float]) -> None:
        r"""Update the h-values with a reward for the latest action.

        With the reward :math:`R` and the forgetting :math:`\gamma`, a hyperedge whose glow is
        :math:`g` and whose initial h-value is :math:`h_0` gets

        .. math::

            h \leftarrow h + R g - \gamma (h - h_0).

        `Baseline` and `Average` change this rule. Glow below :math:`10^{-15}` is dropped. A frozen
        agent does not change at all: it does not forget, move its baseline or add leaves to its
        history.

        Args:
            reward: One number, or a list with one for each of the `num_layer_pairs` pairs of
                layers.

        Raises:
            ValueError: If a reward is not finite or is too large, or the list has the wrong length.
        """
        if type(reward) is float or (type(reward) is int and reward.bit_length() < 64):
            self._walker.core.learn(reward)
        else:
            parts = checks.per_pair("the reward", reward, self.num_layer_pairs)
            self._walker.core.learn_parts(parts)

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """Clear the glow, so that no later reward reaches this episode's hyperedges.

        Args:
            observation: The episode's last observation, which this agent does not need.
            truncated: Whether the episode was cut off, which makes no difference to this agent.
        """
        self._walker.core.end_episode()

    @locked
    def step_probabilities(self, configuration: Any, *, mask: Any = None) -> dict[ClipSet, float]:
        """Compute the exact probability of each configuration after one step of a walk.

        Under `Proportional`, this is the construction in Appendix B of the mePS paper.

        Args:
            configuration: The excited clips, as a set of names or as an observation.
            mask: The allowed actions, as for `act`. By default all are allowed.

        Returns:
            A dict from frozensets of clip names to probabilities. It is empty if no hyperedge is
            relevant.

        Raises:
            ValueError: If the configuration is not valid, or has too many relevant hyperedges to
                list.
        """
        core, port, names = self._walker.core, self._walker.port, self._walker.graph.names
        masked = port.masked(mask)
        result: dict[tuple[int, ...], float] = collections.defaultdict(float)
        with names.in_errors():
            for following, p in core.transitions(port.configuration(configuration), masked):
                result[following] += p
        return {names.names(following): p for following, p in result.items()}

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Compute the probability of each action, summed over all walks, cyclic ones too.

        The result is exact unless there are too many walks to sum. It is then estimated, with a
        `meps.explain.EstimateWarning`.

        Args:
            observation: An observation, in any form that `act` takes.
            mask: The allowed actions, as for `act`. By default all are allowed.

        Returns:
            A dict from actions to probabilities. An action of several parts is keyed by a tuple, in
            the order of its space.

        Raises:
            WalkError: If a walk from this observation can fail to give an action.
            ValueError: If the observation or the mask is not valid.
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
            observation: An observation, in any form that `act` takes.
            action: The action to explain. The default is the likeliest. Give it as `act` returns
                it, as `action_probabilities` keys it, by its label, as a set of clips, or as one
                text such as ``"cause=flu + care=rest"``. Names that leave a part of the action open
                mean the likeliest action that has them.
            mask: The allowed actions, as for `act`. By default all are allowed.
            top: How many chains to find, and how many lines of each kind to print.

        Returns:
            A `meps.explain.Explanation`, which prints as text and holds its content as data.

        Raises:
            WalkError: If a walk from this observation can fail to give an action.
            ValueError: If the observation, the action or the mask is not valid.

        Example:
            >>> import meps
            >>> edges = {(("hungry", "rich"), ("restaurant",)): 3.0, (("hungry",), ("cook",)): 1.0}
            >>> memory = meps.Memory.from_edges(edges, actions=["restaurant", "cook"])
            >>> agent = meps.Agent(memory, policy=meps.Proportional())
            >>> agent.explain({"hungry", "rich"}, action="cook").without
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

        Starting from the present h-values, this raises the likelihood of the walks that agree with
        the demonstrations. A walk agrees if it ends in the action, passes through the given hidden
        clips, and passes through no other clip of their groups. The plain clips of a layer count as
        one group. In a memory with cycles, only the shortest such walks count, and those with one
        more step.

        Demonstrations that contradict each other are followed in proportion to their numbers. A
        warning tells you if the memory cannot tell the demonstrations apart. Pinned and forbidden
        hyperedges stay as they are.

        Args:
            demonstrations: A list of ``(observation, action)``, or of
                ``(observation, action, hidden)`` with the names of the hidden clips that apply.
                Observations and actions have any form that `explain` takes.
            confidence: Teaching stops once every demonstration is this likely. It is at least 0.5
                and less than 1. A lower one leaves later training more room to explore.

        Returns:
            An array with the probability that the agent now follows each demonstration.

        Raises:
            ValueError: If a demonstration is not valid or no walk agrees with it, if the walks are
                too many to list, or if the policy's ``beta`` is 0. The agent is then as it was.
            TypeError: If the demonstrations do not have this form.

        Example:
            >>> import meps
            >>> layers = [["cough", "rash"], ["cold", "allergy"], ["rest", "cream"]]
            >>> agent = meps.Agent(meps.Memory(layers, io=[(1, 1)]), seed=0)
            >>> cases = [("cough", "rest", "cold"), ("rash", "cream", "allergy")]
            >>> agent.teach(cases).round(2).tolist()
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
        """Make a new agent whose memory lists only the hyperedges that matter.

        The least used hyperedges are dropped for as long as the loss stays within ``max_loss``. The
        loss is the most probability that moves to other actions in any one observation. Pinned
        hyperedges stay, and forbidden ones go.

        Enough hyperedges stay that no observation meets a new dead end, whether you gave it or not.
        There are two exceptions. A mask that you did not give can rule out all that is left. In an
        ``exclusive`` memory an occupied clip can do the same, in an observation that was neither
        given nor listed by default.

        Args:
            observations: The observations in which the behaviour must be kept. Elsewhere it may
                change at will. The default is the whole observation space, which needs a coupling
                and at most 100,000 possible observations.
            masks: One mask for each observation. An agent that was trained with masks needs them.
            max_loss: The largest loss to accept, from 0 to 1.

        Returns:
            An agent with no history and no glow, whose ``edits.pruning`` holds the measured loss.
            It can go on learning, but only on the hyperedges that it kept.

        Raises:
            ValueError: If observations or masks are needed or do not fit, if the walks are too many
                to list, or if the agent makes clips at first sight.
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
        """Make a new agent on another memory, and carry over what this one has learned.

        Clips are matched by name. A hyperedge that both memories have keeps its h-value and its
        edit, and a new one starts at its initial h-value.

        Every tail or head holds a value of each required `OneOf` group in its layer, so adding or
        removing such a group would leave no hyperedge in common. Therefore all values of a new
        required group inherit what was learned without it. If such a group is gone, the learned
        hyperedges that differed only in it are averaged, and the result is forbidden if any of them
        was.

        Args:
            memory: The new memory, which may have more clips and hyperedges, or fewer.
            coupling: The coupling of the new agent. The default is this agent's, so give one if the
                environment's spaces change.

        Returns:
            An agent with the same options, and with no history and no glow.

        Raises:
            ValueError: If the coupling or the options do not suit the memory, if the memory has
                none of the hyperedges that have learned, or if either memory makes clips at first
                sight.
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
        """The `History` of the leaves that have been recorded so far, or None if there are none.

        `train` records leaves if you pass ``history=True``, and `record_leaf` adds one.
        """
        if (recorded := self._walker.core.history()) is None:
            return None
        as_leaf = functools.partial(_around, sources=self._sources, trained_in=self.trained_in)
        return History(recorded, self._walker, as_leaf)

    @locked
    def record_leaf(self, *, reward: float | None = None) -> None:
        """Add the agent as it is now to its `history`, unless the last leaf is of this step.

        Args:
            reward: The mean reward since the last leaf, for the learning curve. By default it is
                recorded as NaN.
        """
        interval = _core.Interval(1, False)
        if reward is not None:
            interval.step(checks.number("reward", reward), False)
        self.record_interval(interval)

    @property
    @locked
    def last_path(self) -> tuple[tuple[ClipSet, ClipSet], ...]:
        """The steps of the latest walk, each as a pair of frozensets ``(tail, head)``."""
        walker = self._walker
        return tuple(walker.graph.named(tail, head) for tail, head, _ in walker.core.last_path())

    @property
    def policy(self) -> Softmax | Proportional:
        """The `Softmax` or `Proportional` policy that turns h-values into probabilities."""
        return self._walker.settings.policy

    @property
    def update(self) -> Baseline | Average | None:
        """The update rule, which is a `Baseline`, an `Average`, or None for the paper's rule."""
        return self._walker.settings.update

    @property
    def forgetting(self) -> float | Sequence[float]:
        """The rate of forgetting, as one number or one for each pair of layers."""
        return self._walker.settings.forgetting

    @property
    def glow_damping(self) -> float | Sequence[float]:
        """The damping of the glow, as one number or one for each pair of layers."""
        return self._walker.settings.glow_damping

    @property
    def options(self) -> dict[str, Any]:
        """A dict of the constructor's options, except ``memory``, ``coupling`` and ``seed``."""
        return dict(vars(self._walker.settings))

    def native_loop(self, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
        return native.loop(self._walker, env, run)

    def native_seating(self, env: gym.Env[Any, Any], run: Run) -> _core.Seating | None:
        return native.seating(self._walker, env, run)

    def copies_like_new(self) -> bool:
        return True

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
