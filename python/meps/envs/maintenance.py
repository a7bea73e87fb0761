"""Computer Maintenance (section V.3): from symptoms, through a diagnosis, to a repair."""

from collections.abc import Iterable
from typing import NamedTuple

from gymnasium.spaces import Dict, MultiBinary

from meps import _core
from meps._graph.clips import names_in, ordered
from meps._util import checks
from meps.envs.native import NativeEnv


class Scenario(NamedTuple):
    """A broken computer, in the words of Table 1 of the mePS paper.

    Args:
        symptoms: What the agent is shown, from ``ComputerMaintenance.SYMPTOMS``.
        components: The broken parts, from ``ComputerMaintenance.COMPONENTS``.
        causes: Why they are broken, from ``ComputerMaintenance.CAUSES``.
        fixes: What repairs them, from ``ComputerMaintenance.FIXES``.
    """

    symptoms: Iterable[str]
    components: Iterable[str]
    causes: Iterable[str]
    fixes: Iterable[str]


class ComputerMaintenance(NativeEnv):
    """The repair shop from section V.3 of the mePS paper.

    An episode shows the eight symptom bits of one scenario, until the agent gives the whole
    explanation and repair in one action. The action is a ``Dict`` of bits for the ``blamed``
    components, the ``causes``, the ``repaired`` components and the ``fixes``. The class attributes
    ``SYMPTOMS``, ``COMPONENTS``, ``CAUSES`` and ``FIXES`` hold the words in the order of the bits.

    The reward is the sum of the two parts in ``info["layer_rewards"]``, one for the hypothesis and
    one for its plausibility. :doc:`/docs/reference/maintenance` lists them.

    Args:
        scenarios: Those from which each episode draws one uniformly. By default they are the
            paper's eleven.
        a_max: Rewards shrink from this step of an episode, which is cut after 2 a_max + 1 steps.
        render_mode: It must be None, as the task draws nothing.

    Example:
        >>> virus = Scenario(["slow performance"], ["OS"], ["malware"], ["run antivirus"])
        >>> ComputerMaintenance(scenarios=[virus], a_max=100).reset()[0].tolist()
        [0, 0, 0, 0, 1, 0, 0, 0]
    """

    SYMPTOMS = (
        "PC overheating",
        "files disappearing",
        "visible markings on components",
        "unexpected shutdowns",
        "slow performance",
        "old hardware",
        "strange noises",
        "software glitches",
    )
    COMPONENTS = ("CPU", "SSD", "MoBo", "PSU", "OS")
    CAUSES = ("physical damage", "software damage", "malware", "faulty", "not connected")
    FIXES = ("replace components", "install missing software", "cooldown computer", "run antivirus")

    def __init__(
        self,
        *,
        scenarios: Iterable[Scenario] | None = None,
        a_max: int = 500,
        render_mode: None = None,
    ) -> None:
        if scenarios is None:
            self._scenarios = _core.published_scenarios()
        else:
            given = ordered("scenarios", scenarios)
            self._scenarios = [_as_bits(f"scenario {i}", each) for i, each in enumerate(given)]
        parts = {
            "blamed": self.COMPONENTS,
            "causes": self.CAUSES,
            "repaired": self.COMPONENTS,
            "fixes": self.FIXES,
        }
        # Given as a list, the keys keep this order.
        action = Dict([(key, MultiBinary(len(words))) for key, words in parts.items()])
        super().__init__(
            MultiBinary(len(self.SYMPTOMS)),
            action,
            _core.ComputerMaintenance,
            self._scenarios,
            checks.whole("a_max", a_max, 0),
            render_mode=render_mode,
        )

    @property
    def scenarios(self) -> tuple[Scenario, ...]:
        """The scenarios from which episodes draw."""
        return tuple(Scenario(*map(_as_words, bits, _TABLE)) for bits in self._scenarios)


_TABLE = (
    ComputerMaintenance.SYMPTOMS,
    ComputerMaintenance.COMPONENTS,
    ComputerMaintenance.CAUSES,
    ComputerMaintenance.FIXES,
)


def _as_words(bits: int, words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for i, word in enumerate(words) if bits >> i & 1)


def _as_bits(what: str, scenario: object) -> tuple[int, ...]:
    parts, fields = ordered(what, scenario), Scenario._fields
    if len(parts) != len(_TABLE):
        raise ValueError(f"{what} has {len(parts)} parts; give {', '.join(fields)}")
    bits = []
    for field, part, words in zip(fields, parts, _TABLE, strict=True):
        where = f"the {field} of {what}"
        chosen = {checks.choice(f"one of {where}", word, words) for word in names_in(where, part)}
        if not chosen:
            raise ValueError(f"{where} are empty; give at least one")
        bits.append(sum(1 << words.index(word) for word in chosen))
    return tuple(bits)
