"""One contract for every family of agents."""

import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import meps
import meps_quantum as mq
from frequencies import assert_drawn_from
from meps.experts import ExpertAgent, Layer
from meps.thought import LinearAgent

hamiltonian = partial(mq.HamiltonianAgent.for_env, io=[(2, 1)], glow_damping=0.5)
photonic = partial(mq.PhotonicAgent.for_env, batch=7)
FAMILIES = {
    "classical": partial(meps.Agent.for_env, io=[(2, 1)], glow_damping=0.5),
    "forward": partial(hamiltonian, phases={(("obs0=0", "obs1=1"), "action=1"): 0.5}),
    "restart": partial(hamiltonian, scheme="restart", particles="hard_core"),
    "literal": partial(hamiltonian, scheme="literal", measurements=3),
    "lindblad": partial(hamiltonian, scheme="lindblad", coherence=2),
    "heralded": partial(photonic, loss=0.1, overlap=0.9),
    "parity": partial(photonic, readout="parity"),
    "experts": partial(ExpertAgent.for_env, layers=[Layer(12, batch=5), Layer(4, batch=5)]),
    "linear": partial(LinearAgent.for_env, batch=7),
}
PERCEPT = (0, 1, 1)
pytestmark = pytest.mark.filterwarnings("ignore:a run clicks:meps_quantum.QuantisationWarning")


def game():
    return gym.make("meps/InvasionGame-v0", values=2)


@pytest.fixture(params=FAMILIES)
def make(request):
    return partial(FAMILIES[request.param], game())


def life(agent):
    """The first reward is for an action from before."""
    agent.learn(0.5)
    rewards = meps.train(agent, game(), steps=100, seed=5).rewards
    return rewards.tolist(), agent.action_probabilities(PERCEPT)


def midway(agent):
    meps.train(agent, game(), steps=10, seed=0)
    agent.act((1, 1, 0))
    return agent


def test_the_seed_decides_all(make):
    assert life(make(seed=1)) == life(make(seed=1)) != life(make(seed=2))
    assert life(make(seed=1).copy(seed=3)) != life(make(seed=1))


def test_it_acts_as_it_says_and_explains(make):
    agent = make(seed=0)
    agent.act(PERCEPT)
    agent.learn(0.5)
    exact = agent.action_probabilities(PERCEPT)
    assert sum(exact.values()) == pytest.approx(1)
    # Experts remember each step, so each draw needs them afresh.
    is_stateful = isinstance(agent, ExpertAgent)
    actors = (agent.copy(seed=seed) if is_stateful else agent for seed in range(1000))
    assert_drawn_from([each.act(PERCEPT) for each in actors], exact)
    assert agent.explain(PERCEPT, action=1).to_dict()["probability"] == pytest.approx(exact[1])


def test_questions_change_nothing(make):
    asked, left = midway(make(seed=0)), midway(make(seed=0))
    asked.action_probabilities((1, 0, 0))
    str(asked.explain((0, 0, 1)))
    assert life(asked) == life(left)


def test_masks(make):
    agent = make(seed=0)
    for door in (0, 1):
        mask = np.eye(2, dtype=np.int8)[door]
        assert {agent.act(PERCEPT, mask=mask) for _ in range(50)} == {door}
        assert agent.action_probabilities(PERCEPT, mask=mask) == {door: pytest.approx(1)}
    for mask in ([0, 0], [1, 2], [1, -1], [1, 1, 1]):
        with pytest.raises(ValueError, match="mask"):
            agent.act(PERCEPT, mask=np.int8(mask))


def test_bad_input_changes_nothing(make):
    tried, left = midway(make(seed=0)), midway(make(seed=0))
    for call, given in [("act", (0, 1, 2)), ("act", (0, 1)), ("learn", np.nan), ("learn", "1")]:
        with pytest.raises((ValueError, TypeError)):
            getattr(tried, call)(given)
    assert life(tried) == life(left)


def test_no_reward_reaches_an_earlier_episode(make):
    agent = make(seed=0)
    before = agent.action_probabilities(PERCEPT)
    agent.act(PERCEPT)
    agent.end_episode()
    for _ in range(20):
        agent.learn(5.0)
    assert agent.action_probabilities(PERCEPT) == before


def test_copies_and_files_resume_bit_for_bit(make, tmp_path):
    agent = midway(make(seed=0))
    agent.save(tmp_path / "first.meps")
    loaded = meps.load(tmp_path / "first.meps")
    loaded.save(tmp_path / "second.meps")
    assert (tmp_path / "first.meps").read_bytes() == (tmp_path / "second.meps").read_bytes()
    twins = [loaded, agent.copy(), copy.deepcopy(agent), pickle.loads(pickle.dumps(agent))]
    story = life(agent)
    assert all(life(twin) == story for twin in twins)


def test_an_ensemble_ignores_the_threads_and_leaves_the_agent_be(make):
    agent, left = midway(make(seed=0)), midway(make(seed=0))
    one, two = (
        meps.train_ensemble(agent, game(), size=3, steps=60, window=2, threads=threads, seed=0)
        for threads in (1, 2)
    )
    assert (one.rewards == two.rewards).all()
    assert len({tuple(row) for row in one.rewards}) == 3
    assert life(agent) == life(left)
