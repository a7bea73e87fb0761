import itertools
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
from frequencies import SIGNIFICANCE, assert_drawn_from
from meps_quantum.amplification.schedule import Odds, Schedule
from meps_quantum.experiments.search import exponents
from quantum_twins import grover


def lock(dials=3, **options):
    return gym.make("meps/CombinationLock-v0", dials=dials, **options)


class Sums(gym.Env):
    """A user's task: three steps of 0, 1 or 2, each at a cost, must sum to 5."""

    observation_space, action_space = gym.spaces.Discrete(7), gym.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.total = self.steps = 0
        return 0, {}

    def step(self, action):
        self.total, self.steps = self.total + int(action), self.steps + 1
        is_over = self.steps == 3
        return self.total, 1.0 * (is_over and self.total == 5) - 0.125, is_over, False, {}


def uneven(**options):
    """Its hidden layer and unequal weights make every sequence's probability another."""
    layers = [[meps.OneOf("sum", range(7))], ["u", "v"], [meps.OneOf("add", range(3))]]
    edges = [(min(tail), min(head)) for tail, head in meps.Memory(layers, io=[(1, 1)]).edges()]
    h = dict(zip(edges, np.random.default_rng(0).uniform(0, 2, len(edges)), strict=True))
    actions = [f"add={each}" for each in range(3)]
    memory = meps.Memory.from_edges(h, actions=actions, layers=layers, walk="feed_forward")
    return mq.HybridAgent(memory, task=Sums(), seed=0, **options)


def played(agent, env):
    observation, actions, is_over = env.reset()[0], [], False
    while not is_over:
        actions.append(int(agent.act(observation)))
        observation, _, is_over, _, _ = env.step(actions[-1])
    agent.end_episode(observation)
    return tuple(actions)


@pytest.mark.parametrize(("most", "noise"), [(0, 0), (1, 0), (1, 0.3)])
def test_episodes_are_drawn_as_qutip_s_state_says(most, noise):
    agent, sequences = uneven(schedule="best", max_iterations=most, noise=noise), []
    prepared = []
    for sequence in itertools.product(range(3), repeat=3):
        steps = zip(itertools.accumulate((0, *sequence)), sequence, strict=False)
        prepared.append(math.prod(agent.action_probabilities(at)[action] for at, action in steps))
        sequences.append(sequence)
    wanted = np.sum(sequences, axis=1) == 5
    assert agent.success_probability == pytest.approx(np.dot(prepared, wanted), rel=1e-12)
    exact = dict(zip(sequences, grover(prepared, wanted, most, noise), strict=True))
    assert_drawn_from([played(agent, Sums()) for _ in range(3000)], exact)
    assert agent.spending() == (3000 * most, 9000 * (2 * most + 1), 9000)


@pytest.mark.parametrize("noise", [0, 0.07])
def test_the_closed_form_is_qutip_s(noise):
    prepared, wanted = np.random.default_rng(0).dirichlet([1] * 12), np.arange(12) < 2
    schedule = Schedule(schedule="random", max_iterations=None, noise=noise, iteration_cost=1)
    found = schedule.success(Odds(prepared[:2].sum(), 2 / 12), np.arange(9))
    assert_allclose(found, [grover(prepared, wanted, k, noise)[:2].sum() for k in range(9)])


def test_a_hidden_path_glows_by_its_probability_given_the_action():
    agent = uneven(max_iterations=0)
    chains = agent.classical.explain(0, action=2).chains
    exact = {each.steps: each.probability / agent.action_probabilities(0)[2] for each in chains}
    walker, paths = agent._walker, []
    policy = agent._walks.policy(walker, tuple(walker.port.percept(0)))
    for _ in range(2000):
        policy.light(walker, 2)
        paths.append(agent.classical.last_path)
    assert_drawn_from(paths, exact)


def test_only_rewarded_episodes_teach_and_as_the_classical_rule_does():
    env = Sums()
    agent = mq.HybridAgent.for_env(env, glow_damping=0.5, seed=0)
    result = meps.train(
        agent,
        env,
        episodes=200,
        seed=0,
        callback_every=1,
        callback=lambda status: status.recent_returns[-1] > 0,
    )
    assert result.returns[-1] > 0 > result.returns[:-1].max(initial=-1)
    learned = sorted(rule.h - 1 for rule in agent.rules(top=None))
    assert learned == pytest.approx([-0.125 - 0.0625 + 0.875 / 4, -0.125 + 0.875 / 2, 0.875])


@pytest.mark.parametrize("options", [{}, {"noise": 0.2}, {"max_iterations": 0}], ids=str)
def test_the_short_cut_has_the_distribution_of_training(options):
    env = lock(2)
    untrained, slow, quick = mq.HybridAgent.for_env(env, **options), [], []
    for seed in range(120):
        agent = untrained.copy(seed=seed)
        stop = {"callback": lambda s: s.agent.success_probability >= 0.5, "callback_every": 1}
        slow.append(meps.train(agent, env, episodes=9999, progress=False, **stop).costs())
        quick.append(untrained.copy(seed=1000 + seed).learn_until(0.5))
    for name in ("steps", "episodes", "calls", "shots"):
        one, other = ([getattr(each, name)[-1] for each in runs] for runs in (slow, quick))
        assert scipy.stats.ttest_ind(np.log(one), np.log(other)).pvalue > 1e3 * SIGNIFICANCE


def test_the_experiment():
    search = meps.experiments.find("quantum-search")["quantum-search"]
    outcomes = [search.run(variant, size=30, seed=5, threads=1) for variant in search.variants]
    classical, hybrid = ({each.name: each for each in o.comparisons} for o in outcomes)
    for figures, exact in ((classical, 292.9), (hybrid, 96.3)):
        saggio = figures["Saggio's setting: episodes"]
        assert saggio.reference == pytest.approx(exact, abs=0.05)
        assert abs(saggio.mean - exact) < 4 * saggio.error
        assert figures["reflection: share of the likelier flag"].mean == pytest.approx(
            0.75, abs=0.06
        )
    # Thirty agents know an exponent to about 0.05.
    for name in ("lock: exponent", "reflection: exponent"):
        assert classical[name].mean > 0.75
        assert hybrid[name].mean < 0.62
    assert hybrid["maze: episodes"].mean < classical["maze: episodes"].mean / 4
    assert hybrid["noise 0.1: exponent"].mean > hybrid["lock: exponent"].mean + 0.1


def test_the_exponent_is_that_of_the_mean():
    sizes = np.array([10, 100, 1000])
    # Half the agents have a constant cost, so the agents' own slopes have the mean one half.
    costs = np.array([sizes, [1e-3] * 3] * 10)
    assert exponents(sizes, costs).mean() == pytest.approx(1, abs=1e-3)


@pytest.mark.slow
def test_the_program_runs_on_strawberry_fields():
    agent = mq.HybridAgent.for_env(lock(1, positions=30), schedule="best", max_iterations=2, seed=0)
    for iterations in range(3):
        engine = mq.strawberry_fields().Engine("fock", backend_options={"cutoff_dim": 2})
        state = engine.run(agent.program(iterations=iterations)).state
        exact = grover(np.full(30, 1 / 30), np.arange(30) == 0, iterations)[0]
        found = [state.fock_prob([0, 0, 1, 0]), state.fock_prob([1, 0, 0, 0])]
        assert found == pytest.approx([exact, 1 - exact], abs=1e-12)
    assert "MeasureFock" in agent.blackbird()
    on_engine = agent.replace(backend="strawberryfields").learn_until(0.3)
    assert on_engine.episodes.tolist() == agent.learn_until(0.3).episodes.tolist()


def test_copies_and_files_resume_within_an_episode(tmp_path):
    def future(agent):
        agent.learn(-0.125)
        actions = [agent.act(first)]
        return actions, meps.train(agent, Sums(), episodes=30).costs().calls.tolist()

    agent = uneven(noise=0.01)
    meps.train(agent, Sums(), episodes=3)
    first = int(agent.act(0))
    agent.save(tmp_path / "a.meps")
    twins = [meps.load(tmp_path / "a.meps"), agent.copy(), pickle.loads(pickle.dumps(agent))]
    other, story = agent.copy(seed=1), future(agent)
    assert all(future(twin) == story for twin in twins)
    assert future(other) != story


def test_an_evaluation_sees_the_policy_and_no_amplification():
    env = lock(2)
    agent = mq.HybridAgent.for_env(env, seed=0)
    assert meps.evaluate(agent, env, episodes=400, seed=0, best=False).returns.mean() < 0.15
    meps.train(agent, env, episodes=60, history=True)
    assert meps.evaluate(agent, env, episodes=5, seed=0).returns.mean() == 1
    assert agent.history.steps[-1] == 120
    assert "this policy wins with probability" in str(agent.explain(0))


class Changed(gym.Wrapper):
    def __init__(self, env, change):
        super().__init__(env)
        self.change = change

    def step(self, action):
        observation, reward, ended, *rest = self.env.step(action)
        return *self.change(self.np_random, observation, reward, ended), *rest


class NewCombination(meps.envs.CombinationLock):
    def _start(self):
        self._combination = self.np_random.integers(4, size=3).tolist()
        return super()._start()


def made_for(env, **options):
    return lambda: mq.HybridAgent.for_env(env, **options)


def trained_in(env, **options):
    return lambda: meps.train(mq.HybridAgent.for_env(lock(), seed=0), env, episodes=200, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (made_for(gym.make("FrozenLake-v1")), "stochastic: the same actions gave other"),
        (made_for(gym.make("meps/XOR-v0")), "stochastic: episodes start with different"),
        (made_for(Changed(lock(), lambda g, o, r, e: (o, r * g.random(), e))), "stochastic"),
        (made_for(NewCombination()), "stochastic|the same in every episode"),
        (made_for(gym.make("FrozenLake-v1", is_slippery=False)), "no fixed length: one took"),
        (made_for(gym.make("meps/GridWorld-v0")), "no fixed length"),
        (made_for(Changed(lock(5), lambda g, o, r, e: (o, r, e and not r))), "no fixed length"),
        (made_for(lock(11)), r"4\^11 sequences.*1,048,576"),
        (made_for(Changed(lock(), lambda g, o, r, e: (o, 0.0, e))), "nothing to amplify"),
        (made_for(lock(), forgetting=0.1), "only rewarded episodes"),
        (made_for(lock(), update=meps.Baseline()), "only rewarded episodes"),
        (made_for(lock(), noise=2), "noise is 2"),
        (made_for(lock(), schedule="bets"), "Did you mean 'best'"),
        (made_for(lock(), max_iteration=1), "Did you mean 'max_iterations'"),
        (made_for(lock(), backend="strawberryfields"), "max_iterations of up to 16"),
        (trained_in(lock(combination=[0, 0, 0])), "stochastic or has changed"),
        (trained_in(Changed(lock(), lambda g, o, r, e: (o, r, o == 1))), "no fixed length"),
        (trained_in(gym.make_vec("meps/CombinationLock-v0", 2)), "one open episode"),
        (lambda: made_for(lock())().act(0, mask=np.ones(4, np.int8)), "no mask"),
        (lambda: made_for(lock())().replace(glow_damping=1), "no option 'glow_damping'"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_too_many_sequences_are_refused_after_a_few_probes():
    env = gym.wrappers.RecordEpisodeStatistics(lock(40))
    with pytest.raises(ValueError, match=r"4\^40 sequences"):
        mq.HybridAgent.for_env(env)
    assert env.episode_count < 50


def test_a_probability_out_of_reach_is_refused(monkeypatch):
    """With one observation for both steps, no policy is sure to take 0 and then 1."""
    monkeypatch.setattr(mq.amplification.hybrid, "_MOST_REWARDS", 200)
    blind = gym.wrappers.TransformObservation(lock(2, positions=2), lambda _: 0, None)
    agent = mq.HybridAgent.for_env(blind, seed=0)
    with pytest.raises(ValueError, match=r"0.25 after .* out of reach"):
        agent.learn_until(0.5)
