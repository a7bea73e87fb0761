"""Random memories and agents, each beside its brute-force twin."""

import functools
import itertools
import math

import meps
from brute_force import BruteForce, Hypergraph

LAYERED_WALKS = ("feed_forward", "shallow_first", "discard_passive")
WALKS = ("free", *LAYERED_WALKS, "standard")


def some(random, clips, most=3):
    clips = sorted(clips)
    return frozenset(random.sample(clips, random.randint(1, min(most, len(clips)))))


def random_rules(random, walk):
    couple_out = random.choice(["first", "all"])
    return {"walk": walk, "couple_out": couple_out, "exclusive": random.random() < 0.4}


def listed(random, walk):
    """Return a memory that is given edge by edge, and its hypergraph."""
    depth = random.randint(2, 4) if walk in LAYERED_WALKS else 2
    layers = [
        [f"c{d}{i}" for i in range(random.randint(2, 4 if depth == 2 else 3))] for d in range(depth)
    ]
    clips = list(itertools.chain(*layers))
    heads, own_h = {}, random.random() < 0.5
    for _ in range(random.randint(5, 60)):
        if walk in LAYERED_WALKS:
            d = random.randrange(depth - 1)
            tail, head = some(random, layers[d], 2), some(random, layers[d + 1])
        else:
            tail, head = some(random, clips, 2), some(random, clips, 2)
        if tail != head or walk == "standard":
            heads.setdefault(tail, {})[head] = random.uniform(0.5, 3) if own_h else None
    edges = {(tail, head): h for tail in heads for head, h in heads[tail].items()}
    rules = random_rules(random, walk)
    given = edges if own_h else list(edges)
    memory = meps.Memory.from_edges(given, actions=layers[-1], layers=layers, **rules)
    forward = walk in LAYERED_WALKS or all(
        t <= set(layers[0]) and h <= set(layers[1]) for t, h in edges
    )
    graph = Hypergraph(
        lambda tail: heads.get(tail, {}), layers, layers[-1], feeds_forward=forward, **rules
    )
    return memory, graph


def clips_of(group):
    return [group] if isinstance(group, str) else [f"{group.name}={v}" for v in group.values]


def is_allowed(clips, groups):
    """Whether the clips all lie in these groups, and each group allows its share."""
    shares = [len(clips.intersection(clips_of(group))) for group in groups]
    return sum(shares) == len(clips) and all(
        getattr(group, "required", False) <= share <= (getattr(group, "cutoff", 1) or math.inf)
        for group, share in zip(groups, shares, strict=True)
    )


def declared_graph(layers, io, **rules):
    """List what `meps.Memory(layers, io=io)` declares, by trying every set of clips."""
    names = [[clip for group in layer for clip in clips_of(group)] for layer in layers]
    free, everything = rules["walk"] == "free", list(itertools.chain(*layers))
    pairs = [(everything, everything)] if free else list(itertools.pairwise(layers))

    @functools.cache
    def allowed_heads(pair, size):
        groups = pairs[pair][1]
        clips = [clip for group in groups for clip in clips_of(group)]
        sizes = range(1, len(clips) + 1) if io is None else {o for i, o in io if i == size}
        sets = (frozenset(each) for o in sorted(sizes) for each in itertools.combinations(clips, o))
        return [head for head in sets if is_allowed(head, groups)]

    @functools.cache
    def heads(tail):
        for pair, (groups, _) in enumerate(pairs):
            if is_allowed(tail, groups):
                return {head: None for head in allowed_heads(pair, len(tail)) if head != tail}
        return {}

    return Hypergraph(heads, names, names[-1], feeds_forward=not free, **rules)


def _random_group(random, name, free):
    required = not free and random.random() < 0.3
    values = range(random.randint(1, 2 if free else 3))
    cutoff = random.choice([None, 1, 2])
    one, several = meps.OneOf, functools.partial(meps.SomeOf, cutoff=cutoff)
    return random.choice(
        [name, *(kind(name, values, required=required) for kind in (one, several))]
    )


def declared(random, walk):
    """Return a memory that is declared by groups and an IO set, and its hypergraph."""
    free = walk == "free"
    while True:
        depth = 2 if free else random.randint(2, 3)
        layers = [[_random_group(random, f"g{d}{i}", free) for i in range(2)] for d in range(depth)]
        sizes = list(itertools.product(range(1, 4), range(1, 3)))
        io = None if not free and random.random() < 0.3 else random.sample(sizes, 3)
        rules = random_rules(random, walk)
        graph = declared_graph(layers, io, **rules)
        if len(set(map(graph.pair, graph.edges()))) == graph.num_layer_pairs:
            return meps.Memory(layers, io=io, **rules), graph


def random_options(random, memory, graph):
    def per_pair(choices):
        values = [random.choice(choices) for _ in range(graph.num_layer_pairs)]
        return values if random.random() < 0.5 else values[0]

    softmax = meps.Softmax(per_pair([0.0, 0.3, 1.0, -0.5]))
    if random.random() < 0.15:
        return {"policy": softmax, "update": meps.Average()}
    options = {
        "policy": random.choice([softmax, meps.Proportional(random.choice([0.0, 0.25]))]),
        "update": random.choice([None, None, meps.Baseline(0.1)]),
        "forgetting": per_pair([0.0, 0.0, 0.001, 0.05, 1.0]),
        "glow_damping": per_pair([1.0, 0.5, 0.05, 0.0]),
    }
    if None in graph.heads(next(memory.edges())[0]).values() and random.random() < 0.5:
        options["initial_h"] = 2.5
    return options


class Twins:
    """An agent and its twin, which live through the same things."""

    def __init__(self, random, memory, graph, **options):
        self.random, self.graph = random, graph
        self.options = options or random_options(random, memory, graph)
        self.agent = meps.Agent(memory, **self.options, walk_limit=300, seed=random.getrandbits(64))
        self.twin = BruteForce(graph, **self.options)
        self._tails = sorted(
            {tail for tail, _ in itertools.islice(memory.edges(), 50_000)}, key=sorted
        )
        self.walks = 0

    def percept(self):
        """Return a tail, often with more clips beside it."""
        tail = self.random.choice(self._tails)
        return (
            tail | some(self.random, self.graph.layer_of, 2) if self.random.random() < 0.4 else tail
        )

    def masked(self):
        actions = self.graph.actions
        if len(actions) == 1 or self.random.random() < 0.7:
            return frozenset()
        return some(self.random, actions, len(actions) - 1)

    def mask(self, masked):
        return self.graph.actions - masked if masked else None

    def live(self, rounds):
        random = self.random
        for _ in range(rounds):
            percept, masked = self.percept(), self.masked()
            try:
                action = self.agent.act(percept, mask=self.mask(masked))
            except meps.WalkError:
                continue
            assert action == self.twin.follow(percept, self.agent.last_path, masked)
            self.walks += 1
            # Walks without a reward, and two rewards for one walk, are allowed too.
            for _ in range(random.choice([0, 1, 1, 1, 1, 2])):
                parts = [
                    random.choice([0, random.uniform(-1, 1)])
                    for _ in range(self.graph.num_layer_pairs)
                ]
                reward = parts if random.random() < 0.5 else parts[0]
                self.agent.learn(reward)
                self.twin.learn(reward)
            if random.random() < 0.02:
                self.agent.end_episode()
                self.twin.end_episode()
