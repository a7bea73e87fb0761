"""One contract for every family of agents."""

import copy
import pickle
import threading
from functools import partial

import numpy as np
import pytest

import meps
from families import FAMILIES, PERCEPT, game, life, midway
from frequencies import assert_drawn_from
from meps.experts import ExpertAgent

pytestmark = pytest.mark.filterwarnings("ignore:a run clicks:meps_quantum.QuantisationWarning")


@pytest.fixture(params=FAMILIES)
def make(request):
    return partial(FAMILIES[request.param], game())


@pytest.mark.filterwarnings("ignore:the centres are still random")
def test_only_agents_whose_copies_are_like_new_say_so(make):
    agent = make(seed=1)
    assert not agent.copies_like_new() or life(agent.copy(seed=3)) == life(make(seed=3))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_public_check(family):
    meps.testing.check_agent(FAMILIES[family])


def test_the_seed_decides_all(make):
    assert life(make(seed=1)) == life(make(seed=1)) != life(make(seed=2))
    assert life(make(seed=1).copy(seed=3)) != life(make(seed=1))


def test_it_acts_as_it_says_and_explains(make):
    agent = make(seed=0)
    agent.act(PERCEPT)
    agent.learn(0.5)
    exact = agent.action_probabilities(PERCEPT)
    assert sum(exact.values()) == pytest.approx(1)
    # Experts remember each step, and a value agent its run of exploration.
    is_stateful = isinstance(agent, ExpertAgent | meps.ValueAgent)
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
    agent.act(PERCEPT)
    agent.end_episode()
    before = agent.action_probabilities(PERCEPT)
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


def test_training_first_ends_an_episode_that_was_left_open(make):
    left_open, ended = midway(make(seed=0)), midway(make(seed=0))
    ended.end_episode(truncated=True)
    for agent in (left_open, ended):
        meps.train(agent, game(), steps=20, seed=1)
    assert life(left_open) == life(ended)


@pytest.mark.filterwarnings("ignore:the centres are still random")
def test_a_frozen_agent_and_its_copies_learn_nothing(make, tmp_path):
    def after(agent, seed):
        meps.train(agent, game(), steps=100, seed=seed)
        # Experts also draw whether to explore.
        return agent.copy(seed=0).action_probabilities(PERCEPT)

    agent = make(seed=0)
    after(agent, 0)
    assert agent.learning is True
    agent.learning = False
    agent.save(tmp_path / "a.meps")
    before = after(agent, 1)
    twins = [meps.load(tmp_path / "a.meps"), agent.copy(), pickle.loads(pickle.dumps(agent))]
    for each in (agent, *twins):
        assert each.learning is False
        assert after(each, 2) == pytest.approx(before, rel=1e-12)
    agent.learning = True
    assert after(agent, 2) != pytest.approx(before, rel=1e-12)
    with pytest.raises(TypeError, match="give True or False"):
        agent.learning = "no"


def test_a_misspelt_attribute_is_an_error(make):
    with pytest.raises(AttributeError, match="Did you mean 'learning'"):
        make(seed=0).learnign = False


def subclass_of(agent, *bases, **members):
    agent.__class__ = type("Mine", (type(agent), *bases), members)
    return agent


def test_a_subclass_may_use_common_names_and_a_metaclass(make, tmp_path):
    mixin = type("Meta", (type,), {})("Mixin", (), {"__slots__": ()})
    agent = subclass_of(make(seed=0), mixin, reseed=lambda self, seed: None, kind="wasp")
    agent._lock = agent._family = agent._spaces = agent.saved_state = agent.steps = "mine"
    assert life(agent.copy(seed=1)) == life(make(seed=0).copy(seed=1)) != life(agent.copy(seed=2))
    agent.save(tmp_path / "a.meps")
    assert life(meps.load(tmp_path / "a.meps")) == life(agent)


def test_questions_copy_nothing_of_a_subclass_s(make):
    agent = subclass_of(make(seed=0))
    agent.uncopyable = threading.Lock()
    assert agent.action_probabilities(PERCEPT) == make(seed=0).action_probabilities(PERCEPT)


def test_an_episode_is_ended_through_a_wrapper_too(make):
    class Forwarding:
        def __getattr__(self, name):
            return getattr(wrapped, name)

    wrapped, bare = midway(make(seed=0)), midway(make(seed=0))
    for agent in (Forwarding(), bare):
        meps.train(agent, game(), steps=20, seed=1)
    assert life(wrapped) == life(bare)


class Logging(meps.Agent):
    def __getstate__(self):
        return super().__getstate__() | {"log": None}


def test_a_subclass_may_drop_an_attribute_from_pickles_alone():
    agent = Logging.for_env(game())
    agent.log = print
    assert agent.copy().log is print
    agent.log = threading.Lock()
    assert pickle.loads(pickle.dumps(agent)).log is None
