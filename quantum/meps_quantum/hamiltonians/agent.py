"""An agent that deliberates by a quantum walk, and learns by the rule of Projective Simulation."""

import collections
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from meps import Agent, Coupling, Memory, _core
from meps._base.costs import Spending
from meps._graph.clips import ClipSet
from meps._util import checks, locking
from meps._walk.agent import changed_copy
from meps._walk.base import walker_of
from meps.explain.chains import MAX_CHAINS
from meps_quantum.classical import ClassicalHolder, reads_hidden_clips
from meps_quantum.hamiltonians import explanation, sectors
from meps_quantum.hamiltonians.explanation import CurrentExplanation
from meps_quantum.hamiltonians.in_qutip import Backend
from meps_quantum.hamiltonians.operator import Hamiltonian
from meps_quantum.hamiltonians.schemes import OPTIONS, Deliberation, Model, Scheme, SchemeName
from meps_quantum.hamiltonians.sectors import Clips, Particles, Phases
from meps_quantum.hamiltonians.stages import Stages, require_stages

_SURE = 1 - 1e-13
"""A click this likely is certain, to rounding."""
_NEVER = 1e-250
"""Below this, dividing by a click's probability would lose digits."""
_RARE = 0.05


class _Answer(NamedTuple):
    """All outcomes of one percept."""

    percept: Clips
    masked: list[int]
    run: Deliberation | None
    readouts: dict[Clips, float]
    click: float


class HamiltonianAgent(ClassicalHolder, family="hamiltonian"):
    r"""A mePS agent whose excitations evolve under a Hamiltonian until a detector finds an action.

    At regular intervals the agent measures whether an action mode is excited, which is called a
    *click*. It then reads the action modes. If they spell no action, or no click comes, it acts
    uniformly at random and learns nothing.

    No path is observed, so one is inferred. From the final state the agent steps back to the
    percept, and takes each inflow in proportion to its probability current
    :math:`2\,\mathrm{Im}(H_{c'c} X_{cc'})`, where :math:`X` is the density matrix integrated over
    the run. The flow of any jumps is added. That path gets glow 1, and the classical update
    follows. With a hidden layer, the invasion game needs ``update=meps.Baseline(0.02)``, as it does
    classically.

    There are five schemes, which :doc:`/docs/hamiltonians` compares.

    - ``"forward"`` keeps only the states that hyperedges lead forward to, and scales the weights
      out of each state to sum to 1. Its Hamiltonian is therefore no longer strictly few-body.
    - ``"literal"`` evolves under the whole `Hamiltonian`, with weights that sum to 1, and goes on
      after each null result. The conjugate terms lead to percepts that were never shown, which are
      4,360 states in the invasion game. Most of the amplitude never reaches an action, and 0.9% of
      an untrained agent's runs click there. So it needs ``post_select=True`` to learn.
    - ``"restart"`` has the same Hamiltonian, but prepares the percept afresh after each null
      result. A run clicks with about ``dt`` squared times the percept's share of all weight, which
      soon becomes tiny under softmax. The simulation draws from the conditional distribution.
      Against underflow, the hyperedges of a state together get at least 1e-30 of the weight, and
      `shots` is then a lower bound.
    - ``"lindblad"`` follows :math:`\dot\rho = -i\,c\,[H, \rho]` plus a jump for each classical
      step, where :math:`c` is ``coherence``. Actions absorb. It has the states of the classical
      walk, with its walk rule and its merging of excitations, and the weights out of each sum to 1.
    - ``"staged"`` evolves under one pair of layers until the next layer clicks, measures that
      layer, and goes on. Each stage's Hamiltonian is a star from the last measured configuration to
      the heads that it can reach. A head's probability is in proportion to
      :math:`(1 - x) \sum w + x\,|\sum \sqrt{w}\,e^{i\varphi}|^2` over the hyperedges into it. Here
      :math:`x` is ``coherence``, the overlap between the records that discarded excitations keep of
      which tail fired. A stage with no click is prepared again, which costs a shot. Hidden layers
      need the walk rule ``"discard_passive"`` or ``"standard"``.

    Args:
        memory: The `meps.Memory` whose hyperedges make the Hamiltonian.
        scheme: The name of one of the five schemes.
        particles: ``"bosons"`` (the default), ``"fermions"`` or ``"hard_core"``, as for
            `Hamiltonian`. The schemes lindblad and staged do not take it.
        dt: The time between measurements, by default 1. The scheme lindblad does not take it.
        measurements: The most measurements in one run, by default 64. The schemes restart and
            lindblad do not take it.
        post_select: For forward and literal, whether a run is repeated until it clicks. By default
            it is not.
        coherence: For lindblad, the strength of the Hamiltonian, by default 1. For staged, a number
            from 0, the default, to 1, where amplitudes add fully. At 0 both are exactly classical.
        phases: A dictionary from ``(tail, head)`` to radians. The others are 0. Phases stay fixed
            here, and a `VariationalAgent` trains them.
        backend: With ``"qutip"`` every probability and current comes from qutip's ``SESolver``, or
            for lindblad from ``steadystate``. That is far slower than ``"native"``, and serves as a
            check. The scheme staged has a closed form, and is always native.
        **options: Arguments of `meps.Agent`, such as ``coupling``, ``policy``, ``update`` and
            ``seed``.

    Raises:
        ValueError: If the scheme does not take an option, a value is out of range, or the action
            includes hidden clips and the scheme is not staged.
        TypeError: If an option is unknown, or ``memory`` is an agent. Use `from_agent` for that.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = HamiltonianAgent.for_env(env, io=[(2, 1)], seed=0)
        >>> result = meps.train(agent, env, steps=4000, seed=0)
        >>> agent.action_probabilities((3, 4, 7))[1] > 0.99
        True
    """

    _shots = 0.0

    def __init__(
        self,
        memory: Memory,
        *,
        scheme: SchemeName = "forward",
        particles: Particles | None = None,
        dt: float | None = None,
        measurements: int | None = None,
        post_select: bool | None = None,
        coherence: float | None = None,
        phases: Phases | None = None,
        backend: Backend = "native",
        **options: Any,
    ) -> None:
        given = {"particles": particles, "dt": dt, "measurements": measurements}
        given |= {"post_select": post_select, "coherence": coherence}
        if isinstance(memory, Agent):
            raise TypeError("memory is an agent; quantise it with HamiltonianAgent.from_agent")
        checks.options(options, HamiltonianAgent, Agent)
        self._adopt(
            Agent(memory, **options), scheme=scheme, phases=phases, backend=backend, **given
        )

    def _adopt(
        self,
        classical: Agent,
        *,
        scheme: SchemeName = "forward",
        phases: Phases | None = None,
        backend: Backend = "native",
        **given: Any,
    ) -> None:
        checks.options(given, HamiltonianAgent, Agent)
        if strays := given.keys() - set(itertools.chain(*OPTIONS.values())):
            raise TypeError(
                f"{min(strays)} belongs to the classical agent, which is taken as it is; give only "
                "quantum options here, and reseed with copy(seed=)"
            )
        checked = Scheme.of(scheme, backend, given)
        walker = walker_of(classical)
        numbered, is_staged = sectors.numbered_phases(walker, phases), scheme == "staged"
        if is_staged:
            require_stages(walker.graph)
        elif reads_hidden_clips(walker):
            raise ValueError(
                "the coupling reads out hidden clips, but only action modes are measured; use "
                'scheme="staged", which measures every layer, or give from_agent a coupling= that '
                "reads only the last layer"
            )
        self._model = Model(checked, numbered)
        self._stages = Stages(checked, numbered) if is_staged else None
        self._hold(classical)
        if scheme not in ("lindblad", "staged"):
            sectors.warn_of_walk_rule(walker.graph)

    @classmethod
    def from_agent(cls, agent: Agent, *, coupling: Coupling | None = None, **options: Any) -> Self:
        """Make a quantum agent from a copy of a classical one, with all that it has learned.

        Args:
            agent: A `meps.Agent`.
            coupling: A `meps.Coupling` in place of the agent's own. That carries a memory over to a
                task whose action has no hidden clips, which only the scheme staged can measure.
            **options: The quantum arguments of `HamiltonianAgent`, from ``scheme`` to ``backend``.

        Returns:
            The quantum agent.

        Raises:
            TypeError: If an option belongs to the classical agent.
        """
        checks.instance("agent", agent, Agent)
        self = cls.__new__(cls)
        self._adopt(
            agent.copy() if coupling is None else changed_copy(agent, coupling=coupling), **options
        )
        return self

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Evolve from the observation until an action mode clicks, and let an inferred path glow.

        Args:
            observation: An observation of the environment, or the names of the percept's clips.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.

        Returns:
            The action, in the form that the environment takes.

        Raises:
            ValueError: If the walk has too many states to simulate.
        """
        port, core = self._walker.port, self._walker.core
        masked, percept = port.masked(mask), tuple(port.percept(observation))
        if stages := self._stages_for(percept, masked):
            with self._walker.graph.names.in_errors():
                readout, shots = stages.walk(self._walker, percept, masked)
            self._shots += shots
            return port.action(readout)
        run = self._deliberate(percept, masked)
        if run is not None:
            sums = run.clicks.cumsum()
            scale = self._scale(click := float(sums[-1]) if sums.size else 0.0)
            if click < _RARE * scale:
                self._model.warn_of_silence(click)
            if (point := core.uniform() * scale) < click:
                final = int(sums.searchsorted(point, "right"))
                sector, end = run.space.sector.core, int(run.space.finals[final])
                sector.light_inferred_path(core, run.currents, run.start, end)
                self._shots += 1 if scale > _SURE else 1 / scale
                return port.action(run.space.readouts[final])
        choices = sectors.guesses(port, run and run.space.sector, masked)
        drawn = [each[int(core.uniform() * len(each))] for each in choices]
        core.light_nothing()
        self._shots += 1
        return port.action(sorted(itertools.chain(*drawn)))

    def learn(self, reward: float | Sequence[float]) -> None:
        """Update the h-values as `meps.Agent.learn` does.

        Args:
            reward: The reward for the latest action, or a list with one for each pair of layers.
        """
        self._classical.learn(reward)

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        self._classical.end_episode(observation, truncated=truncated)

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Return the exact probability of each action, including the random choice after no click.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, as `act` takes them.

        Returns:
            A dictionary from actions to their probabilities.
        """
        result: dict[Any, float] = collections.defaultdict(float)
        for readout, probability in self._query(observation, mask).readouts.items():
            result[self._walker.port.key(list(readout))] += probability
        return dict(result)

    @locking.locked
    def click_probability(self, observation: Any, *, mask: Any = None) -> float:
        """Return the probability that one run ends in an action.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, as `act` takes them.

        Returns:
            The probability, whose inverse is the mean number of shots for one click.
        """
        return self._query(observation, mask).click

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> CurrentExplanation:
        """Say how likely each action is, and along which hyperedges the probability flows.

        Args:
            observation: An observation, as `act` takes it.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, as `act` takes them.
            top: The most paths to find, and the most lines to print in each list.

        Returns:
            A `CurrentExplanation`, which you can print.
        """
        names = self._walker.graph.names
        top = checks.whole("top", top, 1, MAX_CHAINS)
        percept, masked, run, readouts, click = self._query(observation, mask)
        ranked = sorted(readouts.items(), key=lambda each: -each[1])
        readout = ranked[0][0]
        if action is not None:
            readout = tuple(self._walker.port.readout(action, dict(ranked).keys))
        currents, chains = {}, []
        if stages := self._stages_for(percept, masked):
            currents = stages.currents(self._walker, percept, masked)
            chains = stages.chains(self._walker, percept, masked, readout, top)
        elif run:
            currents = explanation.net_currents(run, self._scale(click))
            chains = list(explanation.inferred_chains(run, readout, self._scale(click), top))
        return CurrentExplanation(
            percept=names.names(percept),
            action=names.names(readout),
            probabilities={names.names(clips): probability for clips, probability in ranked},
            click_probability=click,
            post_selected=self._model.scheme.post_select or stages is not None,
            currents=currents,
            chains=tuple(chains),
            _top=top,
        )

    @locking.locked
    def hamiltonian(self, observation: Any, *, mask: Any = None) -> Hamiltonian:
        """Return the Hamiltonian under which the agent would now evolve an observation.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, as `act` takes them.

        Returns:
            A `Hamiltonian`, whose weights are normalised as the scheme says.

        Raises:
            ValueError: If the scheme is lindblad or staged, which no single Hamiltonian describes.
        """
        if self._model.scheme.name == "lindblad":
            raise ValueError("a Lindblad agent's walk is open, and no Hamiltonian describes it")
        if self._stages:
            raise ValueError("a staged agent has no one Hamiltonian, but a new one at each layer")
        walker, model = self._walker, self._model
        percept, masked = walker.port.configuration(observation), walker.port.masked(mask)
        space, start = model.place(walker, percept, masked)
        amplitudes = space.sector.amplitudes(model.weights(walker, space.sector))
        return Hamiltonian._of(walker.port, space.sector, amplitudes, start)  # noqa: SLF001

    @property
    def inferred_path(self) -> tuple[tuple[ClipSet, ClipSet], ...]:
        """The (tail, head) pairs that the latest action made glow. It is empty if no click came."""
        return self._classical.last_path

    @property
    def shots(self) -> float:
        """The expected number of runs that a device would have needed for the actions so far."""
        return self._shots

    @property
    def options(self) -> dict[str, Any]:
        """A dictionary of the quantum options, with their defaults filled in."""
        scheme, phases = (
            self._model.scheme,
            sectors.named_phases(self._walker.graph, self._model.phases),
        )
        return {
            "scheme": scheme.name,
            **scheme.options,
            "phases": phases,
            "backend": scheme.backend,
        }

    def spending(self) -> Spending:
        return Spending(0.0, self._shots, self._shots)

    def replace(self, **options: Any) -> Self:
        """Make a copy with other quantum options, such as ``backend="qutip"``.

        Args:
            **options: Arguments of `HamiltonianAgent`, from ``scheme`` to ``backend``. The others
                stay, as far as the new scheme takes them.

        Returns:
            The copy, with all that the agent has learned.
        """
        name = checks.choice("scheme", options.get("scheme", self._model.scheme.name), OPTIONS)
        fitting = ("scheme", "phases", "backend", *OPTIONS[name])
        if (name == "staged") != (self._stages is not None):
            # Its coherence is another quantity than Lindblad's.
            fitting = tuple(option for option in fitting if option != "coherence")
        kept = {option: value for option, value in self.options.items() if option in fitting}
        twin = self.copy()
        twin._adopt(twin.classical, **kept | options)  # noqa: SLF001
        return twin

    def file_state(self) -> dict[str, Any]:
        options, classical = self.options, self._classical.file_state()
        options["phases"] = [[*edge, phase] for edge, phase in options["phases"].items()]
        return {"classical": classical, "options": options, "shots": self._shots}

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        stored = state["options"]
        phases = {(tuple(tail), tuple(head)): phase for tail, head, phase in stored["phases"]}
        self = cls.__new__(cls)
        self._adopt(Agent.from_file_state(state["classical"]), **stored | {"phases": phases})
        self._shots = checks.number("shots", state["shots"], 0, math.inf)
        return self

    def __repr__(self) -> str:
        scheme = self._model.scheme
        return (
            f"<HamiltonianAgent with {self.num_parameters:,} parameters, "
            f"scheme={scheme.name!r}, backend={scheme.backend!r}>"
        )

    def _query(self, observation: Any, mask: Any) -> _Answer:
        walker = self._walker
        masked, percept = walker.port.masked(mask), walker.port.configuration(observation)
        if stages := self._stages_for(percept, masked):
            with walker.graph.names.in_errors():
                return _Answer(percept, masked, None, *stages.readouts(walker, percept, masked))
        run = self._deliberate(percept, masked)
        return _Answer(percept, masked, run, self._readouts(run, masked), _click(run))

    def _is_guess(self, percept: Clips, masked: list[int]) -> bool:
        """Whether a classical agent would guess, since no tail is excited."""
        return not self._walker.core.has_tails(percept) and bool(self._walker.port.guesses(masked))

    def _stages_for(self, percept: Clips, masked: list[int]) -> Stages | None:
        return None if self._stages is None or self._is_guess(percept, masked) else self._stages

    def _deliberate(self, percept: Clips, masked: list[int]) -> Deliberation | None:
        """Return None where the agent guesses."""
        walker = self._walker
        try:
            if self._is_guess(percept, masked):
                return None
            return self._model.deliberate(walker, percept, masked)
        except _core.WalkError as error:
            raise walker.graph.names.walk_error(error) from None

    def _scale(self, click: float) -> float:
        """Return the probability of the runs that count."""
        is_kept = click > _SURE or (self._model.scheme.post_select and click > _NEVER)
        return click if is_kept else 1.0

    def _readouts(self, run: Deliberation | None, masked: list[int]) -> dict[Clips, float]:
        result: dict[Clips, float] = collections.defaultdict(float)
        click = _click(run)
        scale = self._scale(click)
        if run is not None:
            for readout, probability in zip(run.space.readouts, run.clicks.tolist(), strict=True):
                result[readout] += probability / scale
        if click < scale:
            choices = sectors.guesses(self._walker.port, run and run.space.sector, masked)
            for action in (guessed := sectors.every_action(choices)):
                result[action] += (1 - click) / len(guessed)
        return dict(sorted(result.items()))


def _click(run: Deliberation | None) -> float:
    return 0.0 if run is None else min(float(run.clicks.sum()), 1.0)
