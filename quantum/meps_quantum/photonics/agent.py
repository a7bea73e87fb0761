"""An agent that sends one photon for each observable through a mesh, and trains the mesh."""

import bisect
import collections
import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Never, Self

import numpy as np

from meps import Coupling, Memory, _core
from meps._encoding import players, vectors
from meps._encoding.bins import Bins
from meps._encoding.coupling import Spaces, encoding_of
from meps._encoding.ports import Port
from meps._util import checks, locking
from meps.explain.chains import MAX_CHAINS
from meps.storage import couplings, memories, sources
from meps.storage.container import typed
from meps_quantum import arrays
from meps_quantum.adam import Adam
from meps_quantum.gradient_agent import GradientAgent
from meps_quantum.photonics import objective, programs
from meps_quantum.photonics.explanation import PhotonicExplanation
from meps_quantum.photonics.mesh import Mesh
from meps_quantum.photonics.options import Options
from meps_quantum.photonics.programs import Backend
from meps_quantum.photonics.readout import ReadoutName
from meps_quantum.photonics.walk import NEVER, PhotonWalk
from meps_quantum.photonics.wiring import Wiring
from meps_quantum.trails import Trails

_KNOWN = 4096
"""How many percepts keep their probabilities."""


class _Round(NamedTuple):
    """An action that rewards may still reach."""

    inputs: Sequence[int]
    allowed: Sequence[bool]
    """By action."""
    action: int


class PhotonicAgent(GradientAgent, family="photonic"):
    """An agent that sends one photon for each observable through a mesh, and trains that mesh.

    Each percept clip is an input mode, and detectors in the middle of the outputs give the action.
    Shots are repeated until one is accepted. The agent has no h-values, and so no rules and no
    history. :doc:`/docs/photons` is the guide.

    For an action of probability :math:`p` that collects the reward :math:`R`, the target is
    :math:`p + sR` clipped to [0, 1], where :math:`s` is ``reward_scale``. Adam minimises the
    cross-entropy between :math:`p` and that target, less two bonuses, on the simulator's exact
    gradients.

    Args:
        coupling: The `meps.Coupling` that gives the spaces and bins. `for_env` makes it.
        memory: A `meps.Memory` that gives the clips their names and groups. Its hyperedges are not
            used. By default the names come from the spaces, and each bit of a ``MultiBinary`` costs
            a photon. A bit of a memory's `meps.SomeOf` group sends one only where it is 1.
        readout: ``"heralded"`` accepts a shot if the herald mode and exactly one action's mode each
            see one photon, which needs two observables or more. ``"unheralded"`` has no herald.
            ``"parity"`` accepts every shot, and the action is the number of photons in the first
            half of the outputs, modulo the number of actions.
        loss: The probability that a photon is lost.
        overlap: How alike the photons are, from 0 to 1, as for `PhotonWalk`.
        learning_rate: The step size of Adam. A wider mesh needs a lower one, such as 0.002 for 150
            modes.
        batch: The number of actions for one step of Adam.
        reward_scale: The factor on the reward in the target.
        acceptance_weight: The weight of the first bonus, the logarithm of the `acceptance`.
        entropy_weight: The weight of the second bonus, the entropy of the actions.
        glow_damping: Below 1, an action also collects the later rewards of its episode, each times
            1 - ``glow_damping`` for every step between. A task of several steps needs that. An
            action stops collecting once its glow is below 0.001, or after 1,000 steps.
        backend: ``"native"``, or ``"strawberryfields"`` to take every sampled probability from its
            Fock engine. Gradients are always native.
        seed: The seed of the agent's choices and of the first mesh, which the copies in an ensemble
            share. By default it comes from the operating system.

    Raises:
        ValueError: If an option is out of range, or the mesh is too large for the backend.
        TypeError: If an option is unknown.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0", values=2, distractors=0)
        >>> agent = PhotonicAgent.for_env(env, seed=0)
        >>> result = meps.train(agent, env, steps=8000, seed=0)
        >>> agent.action_probabilities((0, 1))[1] > 0.98
        True
    """

    takes_reward_parts = True

    def __init__(
        self,
        coupling: Coupling,
        *,
        memory: Memory | None = None,
        readout: ReadoutName = "heralded",
        loss: float = 0.0,
        overlap: float = 1.0,
        learning_rate: float = 0.01,
        batch: int = 8,
        reward_scale: float = 0.5,
        acceptance_weight: float = 0.02,
        entropy_weight: float = 0.05,
        glow_damping: float = 1.0,
        backend: Backend = "native",
        seed: int | None = None,
        **unknown: Never,
    ) -> None:
        checks.options(unknown, PhotonicAgent)
        checks.instance("coupling", coupling, Coupling)
        if memory is not None:
            checks.instance("memory", memory, Memory)
        options = Options(
            readout=readout,
            loss=loss,
            overlap=overlap,
            learning_rate=learning_rate,
            batch=batch,
            reward_scale=reward_scale,
            acceptance_weight=acceptance_weight,
            entropy_weight=entropy_weight,
            glow_damping=glow_damping,
            backend=backend,
        ).checked()
        self._wiring = wiring = Wiring(coupling, readout, memory)
        self._set_options(options)
        seed = checks.seed_or_entropy(seed)
        self._random = _core.Random(seed)
        self._set_parameters(Mesh.random(wiring.readout.modes, seed=seed).parameters)
        self._adam = Adam.fresh(self._parameters)
        self._gradient = np.zeros(self._rows.size, complex)
        """The batch's sum so far, by the monitored rows of the unitary."""
        self._rewards = 0
        self._trails: Trails[_Round] = Trails()
        self._sources = encoding_of(coupling).sources

    @classmethod
    def for_env(
        cls,
        env: vectors.AnyEnv,
        *,
        bins: Bins | None = None,
        action_bins: Bins | None = None,
        **options: Any,
    ) -> Self:
        """Make an agent for an environment's spaces.

        Args:
            env: The environment.
            bins: The bins of continuous observations, as for `meps.Coupling`.
            action_bins: The bins of continuous actions, likewise.
            **options: Further arguments of `PhotonicAgent`.

        Returns:
            The untrained agent.
        """
        env = players.view(env, options.pop("player", None))
        coupling = options.pop("coupling", None) or Coupling(
            env, bins=bins, action_bins=action_bins
        )
        return cls(coupling, **options)

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Repeat shots until one is accepted and shows an allowed action.

        Args:
            observation: An observation of the environment, or the names of the percept's clips.
            mask: The allowed actions, in Gymnasium's form for the action space. By default all are
                allowed.

        Returns:
            The action, in the form that the environment takes.

        Raises:
            ValueError: If no shot can be accepted, as with too few photons for the read-out.
        """
        wiring = self._wiring
        inputs, allowed = wiring.inputs(wiring.port.percept(observation)), wiring.allowed(mask)
        sums = list(itertools.accumulate(self._accepted(inputs, allowed)))
        acceptance = self._firing(sums[-1], inputs)
        action = bisect.bisect_right(sums, self._random.uniform() * acceptance, hi=len(sums) - 1)
        self._collect(
            self._trails.light(_Round(inputs, allowed, action), self._options.glow_damping)
        )
        self._shots += 1 / acceptance
        return wiring.port.action(wiring.actions[action])

    def learn(self, reward: float | Sequence[float]) -> None:
        """Credit the actions that glow, and take a step of Adam once a batch of them is complete.

        Args:
            reward: A number, or a list of parts that are summed.
        """
        reward, readout, options = checks.total_reward(reward), self._wiring.readout, self._options
        if not self._learning:
            return
        self._collect(self._trails.reward(reward, options.glow_damping))
        if self._rewards >= options.batch:
            mesh = _core.Mesh(readout.modes, self._parameters)
            mean = mesh.pull_back(self._rows, self._gradient).reshape(-1, 2) / self._rewards
            self._set_parameters(self._parameters - self._adam.step(mean, options.learning_rate))
            self._gradient[:], self._rewards = 0, 0

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Any, float]:
        """Return the exact probability of each action, given that a shot is accepted.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, as `act` takes them.

        Returns:
            A dictionary from actions to their probabilities.
        """
        wiring, inputs = self._wiring, self._inputs(observation)
        allowed = wiring.allowed(mask)
        accepted = self._accepted(inputs, allowed)
        acceptance = self._firing(sum(accepted), inputs)
        result: dict[Any, float] = collections.defaultdict(float)
        for clips, share in itertools.compress(zip(wiring.actions, accepted, strict=True), allowed):
            result[wiring.port.key(list(clips))] += share / acceptance
        return dict(result)

    @locking.locked
    def acceptance(self, observation: Any, *, mask: Any = None) -> float:
        """Return the probability that a shot is accepted.

        Args:
            observation: An observation, as `act` takes it.
            mask: The allowed actions, as `act` takes them.

        Returns:
            The probability, whose inverse is the mean number of shots for one action.
        """
        return sum(self._accepted(self._inputs(observation), self._wiring.allowed(mask)))

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> PhotonicExplanation:
        """Say how likely each action is, and how likely without interference or one of the photons.

        Args:
            observation: An observation, as `act` takes it.
            action: The action to explain. The default is the likeliest.
            mask: The allowed actions, as `act` takes them.
            top: The most lines to print in each list.

        Returns:
            A `PhotonicExplanation`, which you can print.
        """
        wiring, names = self._wiring, self._wiring.names
        top = checks.whole("top", top, 1, MAX_CHAINS)
        percept, allowed = wiring.percept(observation), wiring.allowed(mask)
        inputs = wiring.inputs(percept)
        acceptance = self._firing(sum(self._accepted(inputs, allowed)), inputs)

        def given(photons: Sequence[int], overlap: float | None = None) -> dict[Any, float]:
            accepted = self._accepted(photons, allowed, overlap)
            if (total := sum(accepted)) < NEVER:
                return {}
            pairs = itertools.compress(zip(wiring.actions, accepted, strict=True), allowed)
            return {names.names(a): p / total for a, p in sorted(pairs, key=lambda e: -e[1])}

        probabilities = given(inputs)
        chosen = next(iter(probabilities))
        if action is not None:
            ranked = (names.numbers("an action", each) for each in probabilities)
            chosen = names.names(wiring.port.readout(action, lambda: ranked))
        without = {}
        for clip in percept:
            rest = given(wiring.inputs([other for other in percept if other != clip]))
            without[names.name(clip)] = rest.get(chosen, 0.0) if rest else None
        before = probabilities.get(chosen, 0.0)
        by_change = sorted(without.items(), key=lambda each: -abs((each[1] or 0) - before))
        return PhotonicExplanation(
            percept=names.names(percept),
            action=chosen,
            probabilities=probabilities,
            acceptance=acceptance,
            distinguishable=given(inputs, 0.0),
            without=dict(by_change),
            _top=top,
        )

    def walk(self, observation: Any) -> PhotonWalk:
        """Return the walk of an observation's photons through the present mesh.

        Args:
            observation: An observation, as `act` takes it.

        Returns:
            A `PhotonWalk` with no herald.
        """
        return self._walk(self._inputs(observation), self._options.overlap)

    @property
    def mesh(self) -> Mesh:
        """The present `Mesh`. Further training does not change the object that you get."""
        return Mesh(self._parameters)

    @property
    def input_modes(self) -> dict[str, int]:
        """A dictionary from each percept clip to the mode at which its photon enters."""
        return {self._wiring.names.name(c): mode for c, mode in self._wiring.mode_of.items()}

    @property
    def action_modes(self) -> dict[Any, int]:
        """A dictionary from each action to its output mode. It is empty for the parity read-out."""
        keys = (self._wiring.port.key(list(clips)) for clips in self._wiring.actions)
        return dict(zip(keys, self._wiring.readout.doors, strict=False))

    @property
    def herald_mode(self) -> int | None:
        """The output mode of the herald, or None if the read-out has none."""
        return self._wiring.readout.herald

    @property
    def options(self) -> dict[str, Any]:
        """A dictionary of the options from ``readout`` to ``backend``."""
        return dataclasses.asdict(self._options)

    @property
    def coupling(self) -> Coupling:
        """The mapping between the environment's spaces and this agent's clips."""
        return self._wiring.coupling

    @property
    def num_parameters(self) -> int:
        """The number of angles and phases in the mesh."""
        return self._parameters.size

    @property
    def env_spaces(self) -> Spaces:
        return self._wiring.port.encoding.spaces

    def replace(self, **options: Any) -> Self:
        """Make a copy that runs under other conditions, such as ``overlap=0.0``.

        Args:
            **options: New values for any of `options`, except ``readout``.

        Returns:
            The copy, with the same mesh.

        Raises:
            ValueError: If the read-out would change, or a value is out of range.
        """
        checks.options(options, Options)
        changed = dataclasses.replace(self._options, **options).checked()
        if changed.readout != self._options.readout:
            raise ValueError("a mesh is trained for one readout; make a new agent for another")
        twin = self.copy()
        twin._set_options(changed)  # noqa: SLF001
        return twin

    def file_state(self) -> dict[str, Any]:
        memory = self._wiring.memory
        return super().file_state() | {
            "memory": None if memory is None else memories.stored(memory),
            "coupling": couplings.stored(self.coupling),
            "options": self.options,
            "parameters": self._parameters,
            "adam": vars(self._adam),
            "gradient": self._gradient.view(float).reshape(-1, 2),
            "rewards": self._rewards,
            "trail": self._trails.stored(_Round._asdict),
            "shots": self._shots,
            "random": np.array(self._random.state(), np.uint64),
        }

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        # Earlier files lack two options, and have the latest round in place of a trail.
        stored = {"entropy_weight": 0.0, "glow_damping": 1.0} | state["options"]
        if (trail := state.get("trail")) is None:
            latest = {"round": state["round"], "glow": 1.0, "earned": None}
            trail = [] if state["round"] is None else [latest]
        options = {field.name: stored[field.name] for field in dataclasses.fields(Options)}
        memory = None if state.get("memory") is None else memories.restored(state["memory"])
        coupling = couplings.restored(state["coupling"], sources.restored(state))
        self = cls(coupling, memory=memory, seed=0, **options)
        cells, pairs = len(self._parameters), arrays.stored_pairs
        self._set_parameters(pairs("parameters", state["parameters"], cells))
        self._adam = Adam.restored(state["adam"], cells)
        self._gradient = pairs("gradient", state["gradient"], self._rows.size).ravel().view(complex)
        self._rewards = checks.whole("rewards", state["rewards"], 0)
        self._shots = checks.number("shots", state["shots"], 0)
        self._random = _core.Random.restored(typed("random", state["random"], np.uint64).tolist())
        self.learning = state.get("learning", True)
        self._trails.restore(trail, lambda each: _Round(*self._wiring.checked_round(**each)))
        return self

    def __repr__(self) -> str:
        return (
            f"<PhotonicAgent with {self._wiring.photons} photons in {self._wiring.readout.modes:,} "
            f"modes, backend={self._options.backend!r}>"
        )

    @property
    def _port(self) -> Port:
        return self._wiring.port

    def _collect(self, complete: list[tuple[_Round, float]]) -> None:
        readout, options = self._wiring.readout, self._options
        for (inputs, allowed, action), earned in complete if self._learning else ():
            slopes = objective.derivatives(self._accepted(inputs, allowed), action, earned, options)
            weights = [slopes[each] * allowed[each] for each in readout.actions]
            photons = self._photons(inputs, options.overlap)
            self._gradient += photons.gradient(readout.detections, weights)
            self._rewards += 1

    def _inputs(self, observation: Any) -> Sequence[int]:
        return self._wiring.inputs(self._wiring.percept(observation))

    def _set_options(self, options: Options) -> None:
        if options.backend == "strawberryfields":
            modes, photons = self._wiring.readout.modes, self._wiring.photons
            programs.require_small(modes, photons, 'use backend="native"')
        if options.loss == 1 and options.readout != "parity":
            raise ValueError("loss is 1, so no detector ever fires; give a loss below 1")
        self._options = options
        self._known: dict[tuple[Sequence[int], float], list[float]] = {}

    def _set_parameters(self, parameters: arrays.Floats) -> None:
        readout = self._wiring.readout
        self._parameters, self._known = parameters, {}
        self._rows = (
            _core.Mesh(readout.modes, parameters).rows(readout.outputs).reshape(-1, readout.modes)
        )

    def _photons(self, inputs: Sequence[int], overlap: float) -> _core.Photons:
        return _core.Photons(self._rows, inputs, self._options.loss, overlap)

    def _walk(self, inputs: Sequence[int], overlap: float) -> PhotonWalk:
        counts = [int(mode in inputs) for mode in range(self._wiring.readout.modes)]
        loss, backend = self._options.loss, self._options.backend
        return PhotonWalk(self.mesh, counts, loss=loss, overlap=overlap, backend=backend)

    def _accepted(
        self, inputs: Sequence[int], allowed: Sequence[bool], overlap: float | None = None
    ) -> list[float]:
        """Return each action's probability in one shot. They are kept until the mesh changes."""
        overlap, readout = (
            self._options.overlap if overlap is None else overlap,
            self._wiring.readout,
        )
        if (found := self._known.get((inputs, overlap))) is None:
            if self._options.backend == "native":
                detected = self._photons(inputs, overlap).probabilities(readout.detections)
            else:
                walk = self._walk(inputs, overlap)
                detected = readout.by_detection(walk.patterns(), walk.probabilities())
            if len(self._known) >= _KNOWN:
                self._known = {}
            found = self._known[inputs, overlap] = readout.by_action(detected)
        return [share * is_allowed for share, is_allowed in zip(found, allowed, strict=True)]

    def _firing(self, acceptance: float, inputs: Sequence[int]) -> float:
        if acceptance < NEVER:
            what = "the herald never fires" if self.herald_mode is not None else "nothing clicks"
            advice = "Lower the loss, or change" if self._options.loss else "Change the seed or"
            if len(inputs) < 1 + (self.herald_mode is not None):
                advice = "That is too few photons; give more observables, or change"
            raise ValueError(
                f"{what} with an allowed action: a shot with photons in the modes {list(inputs)} "
                f"is accepted with probability {acceptance:.1g}. {advice} the readout"
            )
        return acceptance
