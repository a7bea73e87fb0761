"""The inside of an agent that walks: its core, and what translates to and from it."""

from collections.abc import Iterable
from typing import Any

from meps import _core
from meps._encoding.coupling import Coupling, encoding_of
from meps._encoding.ports import CoupledPort, NamedPort, Port, named_clips
from meps._graph.clips import braced
from meps._graph.memory import Memory, graph_of, with_own_values
from meps._walk.edits import EditLog
from meps._walk.policies import Proportional, Softmax
from meps._walk.settings import Settings
from meps.explain.edits import Kind
from meps.explain.walks import Walks

EarlierPolicies = tuple[tuple[int, Softmax | Proportional], ...]
"""Each held for the leaves of the history before that step."""


class Walker:
    """It has no lock, so whoever uses it holds that of its agent."""

    def __init__(
        self, memory: Memory, coupling: Coupling | None, settings: Settings, seed: int = 0
    ) -> None:
        self.coupling, self.settings = coupling, settings
        self._adopt(memory)
        pairs = self.graph.edges.num_layer_pairs
        self.core = _core.Agent(self.port.source, settings.for_core(pairs), seed)
        self.earlier_policies: EarlierPolicies = ()
        self.edits = EditLog()

    def _adopt(self, memory: Memory) -> None:
        self.memory = with_own_values(memory)
        self.graph = graph = graph_of(self.memory)
        if self.coupling is None and graph.names.open_groups:
            raise ValueError(
                "FirstSight needs observations; give coupling=Coupling(env, first_sight=True)"
            )
        self.port: Port = (
            CoupledPort(graph, encoding_of(self.coupling)) if self.coupling else NamedPort(graph)
        )

    def require_closed(self, done: str) -> None:
        if self.graph.names.open_groups:
            raise ValueError(f"a memory that makes its clips at first sight cannot be {done}")

    def edge(self, tail: Iterable[str], head: Iterable[str]) -> tuple[int, int]:
        """Return the numbers of a hyperedge. Either end may be one text, as it is printed."""
        names = self.graph.names
        ends = named_clips(names, "the tail", tail), named_clips(names, "the head", head)
        if (found := self.core.find(*ends)) is None:
            edge = " -> ".join(braced(map(names.name, end)) for end in ends)
            raise ValueError(
                f"the memory has no hyperedge {edge}; memory.edges() lists those it has"
            )
        return found[:2]

    def h(self, tail: Iterable[str], head: Iterable[str]) -> float:
        return self.h_of(self.edge(tail, head))

    def h_of(self, edge: tuple[int, int]) -> float:
        value = self.core.h(self.graph.edges.tail(edge[0]), self.graph.edges.head(edge[1]))
        assert value is not None
        return value

    def kind_of(self, edge: tuple[int, int]) -> Kind | None:
        return self.edits.now.edges.get(edge, (None,))[0]

    def mark(self, edge: tuple[int, int], kind: Kind | None) -> None:
        """Note an edit that the core has taken, or with None that there is none any more."""
        marks = self.edits.to_change(self.core).edges
        marks.pop(edge, None)
        if kind is not None:
            marks[edge] = kind, self.h_of(edge)

    def edited(self, kind: Kind) -> set[tuple[int, int]]:
        return {edge for edge, (each, _) in self.edits.now.edges.items() if each == kind}

    def hidden_clips(self) -> range:
        sizes = self.graph.names.layer_sizes
        return range(sizes[0], sum(sizes[:-1]))

    def untaught(self) -> frozenset[int]:
        """Return the hidden clips that get their meaning from no reward, listed edge or lesson."""
        clips = self.edits.now.untaught
        if clips is None:
            is_declared = isinstance(self.graph.edges, _core.DeclaredEdges)
            clips = frozenset(self.hidden_clips() if is_declared else ())
        return clips and clips - self.port.read_clips

    def walks(self, mask: Any) -> Walks:
        return self.walks_without(self.port.masked(mask))

    def walks_without(self, masked: list[int]) -> Walks:
        port = self.port
        clips = masked, port.action_clips, port.read_clips
        return Walks(self.core, *clips, port.guesses, port.require_action)

    def untrained(self, step: int | None = None) -> "Walker":
        """Return a new walker with the settings that this one had at that step, or has now."""
        earlier = (p for until, p in self.earlier_policies if step is not None and step < until)
        policy = next(earlier, self.settings.policy)
        return Walker(self.memory, self.coupling, self.settings.with_policy(policy))

    def changed(
        self, *, coupling: Coupling | None = None, policy: Softmax | Proportional | None = None
    ) -> "Walker":
        """Return a copy with another coupling or policy, and all that has been learned."""
        settings, earlier = self.settings, self.earlier_policies
        if policy is not None:
            earlier += ((self.core.steps(), settings.policy),)
            settings = settings.with_policy(policy)
        twin = Walker(self.memory, coupling or self.coupling, settings)
        twin.resume(self.core.state(), self.history_columns(), earlier, self.edits.copy())
        return twin

    def history_columns(self) -> dict[str, Any] | None:
        recorded = self.core.history()
        return None if recorded is None else recorded.columns()

    def resume(
        self,
        state: dict[str, Any],
        history: dict[str, Any] | None,
        earlier: EarlierPolicies,
        edits: EditLog,
    ) -> None:
        """Give an untrained walker what another has learned."""
        untrained, self.core, self.earlier_policies = self.core, self.core.restored(state), earlier
        self.edits = edits
        edits.now.impose(self.core)
        if history is not None:
            self.core.resume_history(untrained, history)

    def __deepcopy__(self, memo: object) -> "Walker":
        twin = Walker.__new__(Walker)
        vars(twin).update(vars(self), core=self.core.copy(), edits=self.edits.copy())
        if self.graph.names.open_groups:
            twin._adopt(self.memory)  # noqa: SLF001
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        learned = (
            self.core.state(),
            self.history_columns(),
            self.earlier_policies,
            self.edits.copy(),
        )
        return Walker, (self.memory, self.coupling, self.settings), learned

    def __setstate__(self, learned: Any) -> None:
        self.resume(*learned)
