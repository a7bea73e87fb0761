import itertools
import math
import random

import numpy as np
import pytest
import qutip
import scipy.linalg
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
from quantum_twins import FockSpace, game, quietly

PARTICLES = ["bosons", "hard_core", "fermions"]
RING = meps.Memory.from_edges([("0", "1"), ("1", "2"), ("2", "3"), ("3", "0")], actions=["3"])
PAIR = meps.Memory.from_edges([("a", "b")], actions=["b"])


def random_case(seed, particles):
    """Hyperedges of every shape, loops and opposite pairs among them."""
    draw, clips = random.Random(seed), list("abcde")

    def end():
        return tuple(sorted(draw.sample(clips, draw.choice([1, 1, 2, 2, 3]))))

    weights = {edge: draw.uniform(0.1, 2) for _ in range(8) if len(set(edge := (end(), end()))) > 1}
    phases = {edge: draw.uniform(-3, 3) for edge in weights if seed % 2}
    memory = meps.Memory.from_edges(weights, actions=["e"], layers=[clips])
    start = sorted((draw.choices if particles == "bosons" else draw.sample)(clips, k=3))
    options = {"particles": particles, "phases": phases, "max_excitations": 3}
    amplitudes = {e: w**0.5 * np.exp(1j * phases.get(e, 0)) for e, w in weights.items()}
    ours = quietly(mq.Hamiltonian, memory, start, **options)
    return ours, FockSpace(clips, amplitudes, particles, 3), start


@pytest.mark.parametrize("particles", PARTICLES)
@pytest.mark.parametrize("seed", range(12))
def test_it_is_equation_4_on_a_closed_space(seed, particles):
    ours, twin, _ = random_case(seed, particles)
    kets = np.column_stack([twin.ket(state).full() for state in ours.basis])
    moved = twin.hamiltonian.data_as("csr_matrix") @ kets
    assert_allclose(moved, kets @ ours.qobj().full(), atol=1e-12)
    assert len(set(ours.basis)) == len(ours)


@pytest.mark.parametrize("particles", PARTICLES)
@pytest.mark.parametrize("backend", ["native", "qutip"])
@pytest.mark.parametrize("seed", range(4))
def test_evolution_agrees_with_sesolve_on_independent_operators(seed, backend, particles):
    ours, twin, start = random_case(seed, particles)
    times = [0, 0.3, 0.3, 2.5]
    options = {"atol": 1e-13, "rtol": 1e-11, "nsteps": 10**6}
    expected = qutip.sesolve(twin.hamiltonian, twin.ket(start), times, options=options).states
    found = ours.evolve(times, backend=backend)
    overlaps = [[twin.ket(state).overlap(ket) for state in ours.basis] for ket in expected]
    assert_allclose(found.states, overlaps, atol=1e-8)
    for clip, lower in twin.lower.items():
        assert_allclose(
            found.occupation(clip), qutip.expect(lower.dag() * lower, expected), atol=1e-8
        )


@pytest.mark.parametrize(
    ("particles", "expected"),
    [("bosons", 0.086826), ("hard_core", 0.237989), ("fermions", 0.501368)],
)
@pytest.mark.parametrize("backend", ["native", "qutip"])
def test_the_four_site_ring(particles, expected, backend):
    evolution = mq.Hamiltonian(RING, ["0", "1"], particles=particles).evolve(1, backend=backend)
    assert evolution.probability(["2", "3"]) == pytest.approx([expected], abs=1e-6)


def test_bosons_bunch_and_fermions_do_not():
    bosons = mq.Hamiltonian(PAIR, ["a", "b"]).evolve(np.pi / 4)
    found = [bosons.probability(state)[0] for state in (["a", "a"], ["a", "b"], ["b", "b"])]
    assert found == pytest.approx([0.5, 0, 0.5], abs=1e-12)
    fermions = mq.Hamiltonian(PAIR, ["a", "b"], particles="fermions").evolve(np.pi / 4)
    assert fermions.probability(["a", "b"]) == pytest.approx([1], abs=1e-12)


def test_a_phase_turns_two_paths_against_each_other():
    diamond = meps.Memory.from_edges([("s", "l"), ("s", "r"), ("l", "t"), ("r", "t")], actions="t")
    plain = mq.Hamiltonian(diamond, "s").evolve(np.pi / 2)
    turned = mq.Hamiltonian(diamond, "s", phases={("l", "t"): np.pi}).evolve(np.pi / 2)
    assert [*plain.occupation("t"), *turned.occupation("t")] == pytest.approx([1, 0], abs=1e-12)


def test_a_long_evolution_stays_exact():
    hamiltonian, *_ = random_case(1, "bosons")
    expected = scipy.linalg.expm(-300j * hamiltonian.matrix().toarray())[:, 0]
    assert_allclose(hamiltonian.evolve(300).states[0], expected, atol=1e-10)


@pytest.mark.parametrize(("particles", "states"), [("bosons", 4360), ("hard_core", 3760)])
def test_conjugate_terms_reach_percepts_that_were_never_shown(particles, states):
    agent = meps.Agent.for_env(game(), io=[(2, 1)])
    hamiltonian = mq.Hamiltonian(agent, (3, 4, 7), particles=particles)
    assert (len(hamiltonian), hamiltonian.basis[0]) == (states, ("obs0=3", "obs1=4", "obs2=7"))


@pytest.mark.parametrize("policy", [meps.Softmax(0.1), meps.Proportional(0.5)])
def test_a_trained_agent_gives_its_weights(policy):
    env = game(2, 0)
    agent = meps.Agent.for_env(env, io=[(2, 1)], policy=policy, seed=0)
    meps.train(agent, env, steps=50, seed=0)
    h = np.array([agent.h(*edge) for edge in agent.memory.edges()])
    weights = np.exp(0.1 * h) if isinstance(policy, meps.Softmax) else h
    for source, options, scale in [
        (agent, {}, 1),
        (mq.HamiltonianAgent.from_agent(agent), {"normalise": True}, weights.sum()),
    ]:
        built = mq.Hamiltonian(source, (0, 1), **options)
        matrix = built.matrix().toarray()
        found = [
            matrix[built.index(head), built.index(tail)] for tail, head in agent.memory.edges()
        ]
        assert_allclose(found, np.sqrt(weights / scale))


@pytest.mark.parametrize("particles", PARTICLES)
@pytest.mark.parametrize("count", range(5))
def test_a_number_of_excitations_gives_every_state(particles, count):
    choose = (
        itertools.combinations_with_replacement if particles == "bosons" else itertools.combinations
    )
    found = mq.Hamiltonian(RING, excitations=count, particles=particles).basis
    assert found == tuple(choose("0123", count))


def test_users_evolve_it_with_qutip_and_read_the_result():
    hamiltonian = mq.Hamiltonian(RING, ["0", "1"])
    start = (hamiltonian.ket(["0", "1"]) + 1j * hamiltonian.ket(["2", "2"])).unit()
    times, number = np.linspace(0, 1, 5), hamiltonian.number("2")
    own = hamiltonian.evolve(times, start=start)
    pure = hamiltonian.read(qutip.sesolve(hamiltonian.qobj(), start, times))
    assert_allclose(pure.states, own.states, atol=1e-5)
    dephased = qutip.mesolve(hamiltonian.qobj(), start, times, c_ops=[number])
    mixed = hamiltonian.read(dephased)
    assert mixed.states is None
    assert_allclose(mixed.occupation("2"), qutip.expect(number, dephased.states))
    with pytest.raises(ValueError, match="store_states"):
        hamiltonian.read(qutip.sesolve(hamiltonian.qobj(), start, times, e_ops=[number]))


def test_beta_tempers_a_trained_agent_and_an_array_starts_it():
    agent = meps.Agent(meps.Memory.from_edges({("a", "b"): 900, ("b", "c"): 300}, actions=["c"]))
    hamiltonian = mq.Hamiltonian(agent, "a", beta=1 / 300)
    assert_allclose(hamiltonian.matrix().diagonal(1), np.exp([1.5, 0.5]))
    start = np.array([0.6, 0.8j, 0])
    expected = (-1j * hamiltonian.qobj()).expm().full() @ start
    assert_allclose(hamiltonian.evolve(1, start=start).states[0], expected, atol=1e-12)


def test_the_plot_shows_names_as_typed():
    memory = meps.Memory.from_edges([("_$5 to $9", "b"), ("far", "b2")], actions=["b"])
    evolution = mq.Hamiltonian(memory, "_$5 to $9").evolve(np.linspace(0, 2, 9))
    ax = evolution.plot()
    ax.figure.canvas.draw()
    texts = ax.get_legend().get_texts()
    assert [(t.get_text(), t.get_parse_math()) for t in texts] == [
        ("_$5 to $9", False),
        ("b", False),
    ]
    assert_allclose(ax.lines[1].get_ydata(), np.sin(evolution.times) ** 2, atol=1e-12)
    assert len(evolution.plot(["far"], ax=ax).lines) == 3


@pytest.mark.parametrize("walk", ["shallow_first", "discard_passive", "standard"])
def test_a_walk_rule_with_no_counterpart_warns_and_changes_nothing(walk):
    def built(rule):
        return mq.Hamiltonian(
            meps.Memory([["a", "b"], ["c"], ["d"]], walk=rule), ["a", "b"], max_excitations=3
        )

    with pytest.warns(mq.QuantisationWarning, match=walk) as caught:
        found = built(walk)
    assert caught[0].filename == __file__
    assert_allclose(found.matrix().toarray(), built("feed_forward").matrix().toarray())


def test_classic_projective_simulation_needs_no_warning():
    assert len(mq.Hamiltonian(meps.Agent.for_env(game(2, 0)), (0, 1))) == 6


def test_an_odd_fermionic_term_warns():
    with pytest.warns(mq.QuantisationWarning, match=r"\(2, 1\) hyperedge.*superselection"):
        mq.Hamiltonian(meps.Agent.for_env(game(2, 0), io=[(2, 1)]), (0, 1), particles="fermions")


def vast():
    agent = meps.Agent(PAIR, seed=0)
    agent.act("a")
    agent.learn(200.0)
    return agent


GROWING = meps.Memory.from_edges([("a", ("a", "b"))], actions=["b"])
WIDE = meps.Memory([meps.SomeOf("x", range(300)), ["exit"]], io=[(2, 2)], walk="free")
UNRESTRICTED = meps.Memory.unrestricted(map(str, range(24)), actions=["0"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mq.Hamiltonian(RING), "needs a basis"),
        (lambda: mq.Hamiltonian("ring", "0"), "give a meps.Memory"),
        (lambda: mq.Hamiltonian(RING, ["0", "9"]), "names the clip '9'"),
        (lambda: mq.Hamiltonian(RING, ["0", "0"], particles="fermions"), "only bosons"),
        (lambda: mq.Hamiltonian(RING, "0", particles="hard-core"), "Did you mean 'hard_core'"),
        (lambda: mq.Hamiltonian(RING, "0", phases={("1", "0"): 1}), "no hyperedge"),
        (lambda: mq.Hamiltonian(RING, "0", phases={("0", "1"): math.nan}), "phase is nan"),
        (lambda: mq.Hamiltonian(RING, "0", phases=[1]), "give a dict"),
        (lambda: mq.Hamiltonian(RING, ["0", "1"], max_excitations=1), "at least 2"),
        (lambda: mq.Hamiltonian(RING, excitations=5, particles="fermions"), "at most 4"),
        (lambda: mq.Hamiltonian(WIDE, excitations=4), f"{math.comb(304, 4):,} states"),
        (lambda: mq.Hamiltonian(WIDE, WIDE.clips[:9]), "more than 1,048,576 states"),
        (lambda: quietly(mq.Hamiltonian, UNRESTRICTED, "1"), "past every backend"),
        (lambda: mq.Hamiltonian(GROWING, "a"), "255 excitations.*max_excitations="),
        (lambda: mq.Hamiltonian(vast(), "a").evolve(1), "normalise=True"),
        (lambda: mq.Hamiltonian(RING, "0").evolve([1, 0.5]), "ascends"),
        (lambda: mq.Hamiltonian(RING, "0").evolve([]), "ascends"),
        (lambda: mq.Hamiltonian(RING, "0").evolve([math.nan]), "finite"),
        (lambda: mq.Hamiltonian(RING, "0").evolve(1, backend="scipy"), "Choose from"),
        (lambda: mq.Hamiltonian(RING, "0").evolve(1, start=["0", "1"]), "does not hold"),
        (lambda: mq.Hamiltonian(RING, "0").evolve(1, start=qutip.basis(3, 0)), "these 4 states"),
        (lambda: mq.Hamiltonian(RING, excitations=40).evolve(np.arange(10_000)), "fewer times"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
