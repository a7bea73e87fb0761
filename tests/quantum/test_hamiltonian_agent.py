import collections
import itertools
import math
import random
import re

import gymnasium as gym
import numpy as np
import pytest
import qutip
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
import quantum_twins as twins
import random_memories
from frequencies import assert_drawn_from
from quantum_twins import distance, game, quietly, with_hidden_layer

SCHEMES = ["forward", "restart", "literal", "lindblad"]
RARE_CLICKS = pytest.mark.filterwarnings("ignore:a run clicks:meps_quantum.QuantisationWarning")
PERCEPT = {"p", "q"}
WEIGHTS = {
    (("p",), ("u",)): 1.0,
    (("p",), ("v",)): 2.0,
    (("q",), ("u",)): 0.7,
    (("u",), ("v",)): 0.4,
    (("v",), ("p",)): 0.3,
    (("u",), ("x",)): 1.5,
    (("u", "v"), ("q", "y")): 2.5,
    (("v",), ("y",)): 0.6,
}
PHASES = {(("u",), ("v",)): 1.1, (("p",), ("u",)): -0.4}


def tangled(**options):
    """Its excitations collide, exchange and go round in circles."""
    memory = meps.Memory.from_edges(WEIGHTS, actions=["x", "y"])
    return mq.HamiltonianAgent(memory, policy=meps.Proportional(), phases=PHASES, seed=0, **options)


def uneven(agent, env):
    """Return the agent with h-values that differ by about one."""
    noisy = gym.wrappers.TransformReward(env, lambda reward: reward / 20)
    meps.train(agent, noisy, steps=agent.num_parameters * 4, seed=0)
    return agent


@pytest.mark.parametrize("backend", ["native", "qutip"])
@pytest.mark.parametrize("particles", ["bosons", "hard_core", "fermions"])
@pytest.mark.parametrize("scheme", SCHEMES[:3])
def test_clicks_and_currents_agree_with_dense_matrices(scheme, particles, backend):
    count = {} if scheme == "restart" else {"measurements": 5}
    agent = tangled(scheme=scheme, particles=particles, dt=2.3, backend=backend, **count)
    hamiltonian = agent.hamiltonian(PERCEPT)
    actions = [frozenset(state) & {"x", "y"} for state in hamiltonian.basis]
    matrix, ends = hamiltonian.matrix().toarray(), np.array(list(map(bool, actions)))
    start = hamiltonian.index(PERCEPT)
    clicks, sojourn = twins.stroboscope(matrix, ends, start, 2.3, count.get("measurements", 1))
    scale = clicks.sum() if scheme == "restart" else 1
    expected = collections.Counter({frozenset(a): (1 - clicks.sum() / scale) / 2 for a in "xy"})
    for action, click in zip(actions, clicks, strict=True):
        expected[action] += click / scale
    assert distance(agent.action_probabilities(PERCEPT), expected) < 1e-10
    assert agent.click_probability(PERCEPT) == pytest.approx(clicks.sum(), abs=1e-10)

    # Each clip's gain is carried by the currents of the hyperedges that it is in.
    flows = 2 * (matrix * sojourn.T).imag.sum(axis=1) / scale
    currents = agent.explain(PERCEPT).currents
    for clip in agent.memory.clips:
        gain = flows @ [state.count(clip) for state in hamiltonian.basis]
        carried = sum(f * ((clip in head) - (clip in tail)) for (tail, head), f in currents.items())
        assert carried == pytest.approx(gain, abs=1e-9)


@pytest.mark.parametrize("particles", ["bosons", "hard_core", "fermions"])
def test_the_literal_hamiltonian_is_equation_4_normalised(particles):
    agent = tangled(scheme="literal", particles=particles)
    ours = agent.hamiltonian(PERCEPT)
    whole = mq.Hamiltonian(agent, PERCEPT, particles=particles, phases=PHASES, normalise=True)
    order = [whole.index(state) for state in ours.basis]
    assert_allclose(ours.matrix().toarray(), whole.matrix().toarray()[np.ix_(order, order)])


@pytest.mark.parametrize("dt", [0.3, 1, 7])
def test_the_forward_star_is_exactly_classical(dt):
    classical = uneven(meps.Agent.for_env(game(3), io=[(2, 1)], seed=0), game(3))
    agent = mq.HamiltonianAgent.from_agent(classical, dt=dt, measurements=1000)
    assert len(agent.hamiltonian((0, 1, 2))) == 7
    for percept in twins.percepts(game(3)):
        expected = classical.action_probabilities(percept)
        assert distance(agent.action_probabilities(percept), expected) < 1e-12


def test_a_hidden_layer_interferes_however_short_the_interval():
    classical = uneven(with_hidden_layer(meps.Agent, game(3), seed=0), game(3))
    for dt in (1, 0.1, 0.01):
        agent = mq.HamiltonianAgent.from_agent(classical, dt=dt, post_select=True)
        assert len(agent.hamiltonian((0, 1, 2))) == 19
        gaps = [
            distance(agent.action_probabilities(p), classical.action_probabilities(p))
            for p in twins.percepts(game(3))
        ]
        assert max(gaps) > 0.01


def test_restart_nears_the_classical_policy_as_dt_squared_and_literal_does_not():
    classical = uneven(meps.Agent.for_env(game(3), io=[(2, 1)], seed=0), game(3))
    percept = (0, 1, 2)

    def gap(**options):
        agent = mq.HamiltonianAgent.from_agent(classical, **options)
        return distance(
            agent.action_probabilities(percept), classical.action_probabilities(percept)
        )

    gaps = [gap(scheme="restart", dt=dt) for dt in (0.1, 0.01, 0.001)]
    assert [gaps[0] / gaps[1], gaps[1] / gaps[2]] == pytest.approx([100, 100], rel=0.2)
    # The same total time in ever more intervals.
    for dt in (0.3, 0.1):
        options = {"dt": dt, "measurements": round(30 / dt**2), "post_select": True}
        assert gap(scheme="literal", **options) > 0.01


def test_dark_states_keep_the_literal_agent_from_acting():
    agent = mq.HamiltonianAgent.for_env(game(), io=[(2, 1)], scheme="literal")
    assert 0.005 < agent.click_probability((3, 4, 7)) < 0.015


def test_a_run_with_no_click_guesses_and_learns_nothing():
    agent = tangled(scheme="literal", dt=1e-9, measurements=1)
    with pytest.warns(mq.QuantisationWarning, match="acts at random.*post_select"):
        actions = [agent.act(PERCEPT)]
    for _ in range(399):
        actions.append(agent.act(PERCEPT))
        agent.learn(5.0)
        assert agent.inferred_path == ()
    assert_drawn_from(actions, {frozenset("x"): 0.5, frozenset("y"): 0.5})
    assert ({edge: agent.h(*edge) for edge in WEIGHTS}, agent.shots) == (WEIGHTS, 400)


@pytest.mark.parametrize("kind", [random_memories.listed, random_memories.declared])
@pytest.mark.parametrize(
    "walk", ["free", "feed_forward", "shallow_first", "discard_passive", "standard"]
)
def test_lindblad_without_coherence_is_the_classical_walk(kind, walk, monkeypatch):
    # A few of these walks pass through more states than users are allowed.
    monkeypatch.setitem(mq.hamiltonians.lindblad.MAX_STATES, "native", 400)
    compared = 0
    for seed in range(40):
        draw = random.Random(seed)
        memory, graph = kind(draw, walk)
        classical = meps.Agent(memory, **random_memories.random_options(draw, memory, graph))
        agent = mq.HamiltonianAgent.from_agent(classical, scheme="lindblad", coherence=0)
        for tail, _ in itertools.islice(memory.edges(), 0, 30, 5):
            percept = tail | {draw.choice(memory.clips)} if seed % 2 else tail
            mask = random_memories.some(draw, memory.actions) if seed % 3 == 0 else None
            try:
                expected = classical.action_probabilities(percept, mask=mask)
            except meps.WalkError:
                with pytest.raises(meps.WalkError):
                    agent.action_probabilities(percept, mask=mask)
                continue
            assert distance(agent.action_probabilities(percept, mask=mask), expected) < 1e-12
            compared += 1
    assert compared > 20


@pytest.mark.parametrize("backend", ["native", "qutip"])
def test_the_lindblad_solve_agrees_with_mesolve(backend):
    agent = tangled(scheme="lindblad", coherence=1.7, backend=backend)
    states, jumps, half = [frozenset(PERCEPT)], [], collections.Counter()
    for state in states:
        relevant = (
            {} if state & {"x", "y"} else {e: w for e, w in WEIGHTS.items() if state >= set(e[0])}
        )
        for edge, weight in relevant.items():
            after = state.difference(edge[0]).union(edge[1])
            states += [after] * (after not in states)
            where, rate = (
                (states.index(after), states.index(state)),
                weight / sum(relevant.values()),
            )
            jumps.append((rate, where))
            if not after & {"x", "y"}:
                half[where] += rate**0.5 * np.exp(1j * PHASES.get(edge, 0))
    size = len(states)
    forward = sum(amplitude * qutip.projection(size, *where) for where, amplitude in half.items())
    result = qutip.mesolve(
        1.7 * (forward + forward.dag()),
        qutip.basis(size, 0),
        [0, 150],
        c_ops=[rate**0.5 * qutip.projection(size, *where) for rate, where in jumps],
        options={"atol": 1e-13, "rtol": 1e-11, "nsteps": 10**6},
    )
    expected = collections.Counter()
    for state, probability in zip(states, result.final_state.diag().real, strict=True):
        expected[state & {"x", "y"}] += probability
    assert distance(agent.action_probabilities(PERCEPT), expected) < 1e-8
    assert distance(expected, agent.classical.action_probabilities(PERCEPT)) > 0.01


@pytest.mark.parametrize(
    ("options", "onto_occupied"),
    [
        ({"scheme": "lindblad"}, 1 / 2),
        ({"particles": "hard_core"}, 0),
        ({"particles": "bosons"}, 2 / 3),
    ],
)
def test_two_equal_hyperedges_of_which_one_leads_onto_an_occupied_clip(options, onto_occupied):
    memory = meps.Memory.from_edges([("a", ("b", "x")), ("a", ("c", "y"))], actions=["x", "y"])
    found = mq.HamiltonianAgent(memory, **options).action_probabilities({"a", "b"})
    assert found.get(frozenset("x"), 0) == pytest.approx(onto_occupied, abs=1e-12)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_actions_and_inferred_paths_are_drawn_as_explained(scheme):
    agent = tangled(scheme=scheme, **({"measurements": 3} if scheme in SCHEMES[::2] else {}))
    exact = collections.Counter()
    click = agent.click_probability(PERCEPT)
    for action in agent.action_probabilities(PERCEPT):
        explanation = agent.explain(PERCEPT, action=action, top=1000)
        chances = [chain.probability for chain in explanation.chains]
        assert chances == sorted(chances, reverse=True)
        for chain in explanation.chains:
            lit = itertools.compress(chain.steps, np.logical_not(chain.against))
            exact[action, tuple(lit)] += chain.probability
        if scheme != "restart" and len(action) == 1:
            exact[action, ()] += (1 - click) / 2
    assert 0.98 < exact.total() < 1 + 1e-9
    # Paths with many turns are too many to list.
    common = {key: p for key, p in exact.items() if p > 0.003}
    drawn = [(agent.act(PERCEPT), agent.inferred_path) for _ in range(4000)]
    common["rare"] = 1 - sum(common.values())
    assert_drawn_from([each if each in common else "rare" for each in drawn], common)
    assert_drawn_from([action for action, _ in drawn], agent.action_probabilities(PERCEPT))


def test_without_coherence_the_inferred_paths_are_the_classical_chains():
    agent = tangled(scheme="lindblad", coherence=0)
    ours, classical = (
        each.explain(PERCEPT, action="y", top=12) for each in (agent, agent.classical)
    )
    assert {c.steps: c.probability for c in ours.chains} == pytest.approx(
        dict(classical.chains), abs=1e-12
    )


def test_the_inferred_path_is_rewarded_once_for_each_hyperedge():
    agent = tangled()
    repeats = 0
    for seed in range(300):
        twin = agent.copy(seed=seed)
        twin.act(PERCEPT)
        twin.learn(2.0)
        lit = {(tuple(sorted(tail)), tuple(sorted(head))) for tail, head in twin.inferred_path}
        repeats += len(lit) < len(twin.inferred_path)
        assert {e: twin.h(*e) for e in WEIGHTS} == {
            e: w + 2 * (e in lit) for e, w in WEIGHTS.items()
        }
    assert repeats


def test_two_doors_at_once_are_no_click():
    agent = mq.HamiltonianAgent.for_env(game(2, 0), io=[(1, 1)], scheme="restart", dt=2)
    evolution = agent.hamiltonian((0, 1)).evolve(2)
    basis = agent.hamiltonian((0, 1)).basis
    doors = [len({clip for clip in state if clip.startswith("action")}) for state in basis]
    assert evolution.probabilities[0] @ np.equal(doors, 2) > 0.01
    expected = evolution.probabilities[0] @ np.equal(doors, 1)
    assert agent.click_probability((0, 1)) == pytest.approx(expected)


def test_restart_counts_its_shots():
    agent = tangled(scheme="restart", dt=0.1)
    agent.act(PERCEPT)
    assert agent.shots == pytest.approx(1 / agent.click_probability(PERCEPT))
    assert agent.shots > 1000


@pytest.mark.parametrize("scheme", SCHEMES)
@RARE_CLICKS
def test_a_run_on_qutip_takes_every_probability_from_it(scheme, monkeypatch):
    env = game(2, 0)
    few = {"measurements": 4} if scheme in SCHEMES[::2] else {}
    options = {"scheme": scheme, "policy": meps.Softmax(0.1), "seed": 0, **few}
    native = with_hidden_layer(mq.HamiltonianAgent, env, hidden=2, **options)
    agent = native.replace(backend="qutip")
    expected = meps.train(native, env, steps=60, seed=0).rewards
    monkeypatch.delattr(meps._core.Sector, "stroboscope")
    monkeypatch.delattr(mq.hamiltonians.lindblad, "_sojourn")
    assert_allclose(meps.train(agent, env, steps=60, seed=0).rewards, expected)
    assert agent.rules().to_dicts() == native.rules().to_dicts() != []


def test_the_explanation_says_that_paths_are_inferred():
    env = game(2)
    agent = mq.HamiltonianAgent.for_env(env, io=[(2, 1)], seed=0)
    meps.train(agent, env, steps=200, seed=0)
    assert re.search(
        r"Likeliest inferred paths to action=1\n +100.0%  obs0=0 \+ obs1=1 -> action=1\n\n"
        r"Probability currents.*\n +\+1  obs0=0 \+ obs1=1 -> action=1$",
        str(agent.explain((0, 1, 1), top=1)),
    )


def test_a_step_against_a_hyperedge_is_marked():
    memory = meps.Memory.from_edges([("b", "a"), ("b", "x")], actions=["x"])
    explanation = mq.HamiltonianAgent(memory, scheme="literal").explain("a")
    assert [chain.against for chain in explanation.chains] == [(True, False)]
    assert re.search(r"a\n +-> b \(against a hyperedge\)\n +-> x\n", str(explanation))


def test_a_guess_is_a_whole_action():
    layers = [["p"], [meps.OneOf(name, range(2)) for name in "uv"]]
    agent = mq.HamiltonianAgent(meps.Memory(layers, io=[(1, 2)]), dt=0.01)
    assert agent.click_probability("p") < 0.01
    assert agent.action_probabilities("p") == pytest.approx(
        agent.classical.action_probabilities("p")
    )


@pytest.mark.parametrize("backend", ["native", "qutip"])
@pytest.mark.parametrize("lead", [75, 1e6])
def test_restart_keeps_a_percept_that_trails_far_behind(lead, backend):
    h = {("p", "left"): 100 + lead, ("p", "right"): 1, ("q", "left"): 90, ("q", "right"): 100}
    memory = meps.Memory.from_edges(h, actions=["left", "right"])
    agent = mq.HamiltonianAgent(memory, scheme="restart", backend=backend)
    # Its way to the left shares that door with p, whose coupling is 1.
    odds = math.exp(-10) * math.sin(1) ** 2
    found = agent.action_probabilities("q")[frozenset({"left"})]
    assert found == pytest.approx(odds / (1 + odds), rel=1e-6)
    assert agent.explain("q").currents[frozenset("q"), frozenset({"right"})] == pytest.approx(
        1, 1e-3
    )


@pytest.mark.parametrize("backend", ["native", "qutip"])
def test_lindblad_takes_many_actions_and_ignores_a_dead_end_of_weight_zero(backend):
    h = {("p", f"a{i}"): i + 1 for i in range(1000)} | {("p", "stuck"): 0}
    memory = meps.Memory.from_edges(h, actions=[f"a{i}" for i in range(1000)])
    agent = mq.HamiltonianAgent(
        memory, policy=meps.Proportional(), scheme="lindblad", backend=backend
    )
    assert distance(*(each.action_probabilities("p") for each in (agent, agent.classical))) < 1e-10


def test_pictures_and_exports_take_it(tmp_path):
    agent = tangled(scheme="literal")
    for _ in range(2):
        agent.classical.record_leaf()
        agent.learn(1.0)
    explanation = agent.explain(PERCEPT, top=100)
    backwards = next(chain for chain in explanation.chains if any(chain.against))
    for walk in (explanation, backwards):
        assert meps.plot.deliberation(agent, walk).texts
    assert meps.plot.memory(agent).texts
    assert len(meps.plot.h_values(agent).lines) == 6
    for name, each in [("quantum", agent), ("classical", agent.classical)]:
        meps.export.write_hif(each, tmp_path / name)
    assert (tmp_path / "quantum").read_bytes() == (tmp_path / "classical").read_bytes()


def test_a_hamiltonian_of_it_has_its_particles_and_phases():
    agent = tangled(particles="hard_core")
    given = mq.Hamiltonian(agent.classical, PERCEPT, particles="hard_core", phases=PHASES)
    assert_allclose(mq.Hamiltonian(agent, PERCEPT).matrix().toarray(), given.matrix().toarray())


def test_its_history_is_that_of_its_h_values():
    env = game(2)
    agent = mq.HamiltonianAgent.for_env(env, io=[(2, 1)], seed=0)
    rewards = meps.train(agent, env, steps=200, seed=0, record_every=50).rewards
    assert_allclose(agent.history.rewards[1:], rewards.reshape(4, 50).mean(axis=1))
    assert agent.history[-1].rules().to_dicts() == agent.rules().to_dicts()


@RARE_CLICKS
def test_extreme_h_values_give_probabilities():
    for scheme in SCHEMES:
        agent = mq.HamiltonianAgent.for_env(game(2, 0), io=[(2, 1)], scheme=scheme, seed=0)
        door = agent.classical.act((0, 1))
        agent.learn(1e6)
        for percept in twins.percepts(game(2, 0)):
            assert sum(agent.action_probabilities(percept).values()) == pytest.approx(1)
            assert agent.act(percept) in (0, 1)
        assert agent.action_probabilities((0, 1))[door] == pytest.approx(1)


def test_the_parity_warning_comes_once():
    agent = mq.HamiltonianAgent.for_env(game(2), io=[(2, 1)], particles="fermions")
    with pytest.warns(mq.QuantisationWarning, match="superselection") as caught:
        meps.train(agent, game(2), steps=30, seed=0)
    assert len(caught) == 1


def hidden_readout():
    env = gym.Env()
    env.observation_space, env.action_space = (
        gym.spaces.Discrete(2),
        gym.spaces.MultiDiscrete([2, 2]),
    )
    memory = meps.Memory([meps.OneOf(name, range(2)) for name in "abc"])
    return mq.HamiltonianAgent(memory, coupling=meps.Coupling(env, actions=["b", "c"]))


def lindblad(hidden, **options):
    return with_hidden_layer(mq.HamiltonianAgent, game(2), hidden, scheme="lindblad", **options)


def circling(*more):
    memory = meps.Memory.from_edges([("a", "b"), ("b", "a"), ("c", "x"), *more], actions=["x"])
    return mq.HamiltonianAgent(memory, scheme="lindblad", coherence=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tangled(scheme="foward"), "Did you mean 'forward'"),
        (lambda: tangled(backend="strawberryfields"), "Choose from 'native', 'qutip'"),
        (lambda: tangled(coherence=1), "'forward' has no coherence"),
        (lambda: tangled(scheme="lindblad", particles="bosons"), "has no particles"),
        (lambda: tangled(scheme="restart", measurements=2), "has no measurements"),
        (lambda: tangled(dt=0), "dt is 0"),
        (lambda: tangled(dt=math.inf), "dt is inf"),
        (lambda: tangled(measurements=0), "at least 1"),
        (lambda: tangled(kappa=1), "write coherence="),
        (lambda: tangled(shceme="restart"), "Did you mean 'scheme'"),
        (lambda: tangled().replace(forgetting=0.1), "forgetting belongs to the classical"),
        (lambda: mq.HamiltonianAgent.from_agent(tangled()), "give a meps.Agent"),
        (lambda: tangled(scheme="lindblad").hamiltonian(PERCEPT), "open"),
        (lambda: mq.HamiltonianAgent(tangled().classical), "from_agent"),
        (hidden_readout, "only action modes are measured"),
        (lambda: lindblad(20, backend="qutip").act((0, 0, 0)), '61 states.*backend="native"'),
        (lambda: lindblad(70).act((0, 0, 0)), '211 states.*scheme="forward"'),
        (lambda: circling().act("a"), "never reach an action"),
        (lambda: circling(("c", "a")).act("c"), "never reach an action"),
        (lambda: circling(("c", "d")).act("c"), "no hyperedge is relevant at {'d'}"),
        (
            lambda: quietly(
                mq.HamiltonianAgent.for_env, game(10, 6), io=[(2, 1)], scheme="restart"
            ).act([0] * 8),
            'more than .* use scheme="forward"',
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
