import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

import meps
from meps.thought import (
    LinearAgent,
    Scratchpad,
    StallWarning,
    ThoughtMDP,
    ThoughtSpace,
    ThoughtTable,
    Transformer,
)


def count(observation, thought, action):
    return min(thought + 1, 3)


def counter(**options):
    return ThoughtSpace(spaces.Discrete(4), 1, **{"transition": count, **options})


def lake(**options):
    return gym.make("FrozenLake-v1", is_slippery=False, **options)


THOUGHT_SPACES = {
    "table": lambda env: ThoughtTable(env, [[1], [1]], states=["no", "yes"]),
    "transformer": lambda env: Transformer(env, 2),
    "scratchpad": lambda env: Scratchpad(env, bins=3 if "Pole" in str(env) else None),
    "own": lambda env: counter(),
}
every_space = pytest.mark.parametrize("kind", THOUGHT_SPACES)


def wrapped(name, kind):
    env = gym.make(name)
    if "Pole" in name:
        bounded = spaces.Box(-9, 9, (4,))
        env = gym.wrappers.TransformObservation(env, np.copy, bounded)
    return ThoughtMDP(env, THOUGHT_SPACES[kind](env))


@every_space
@pytest.mark.parametrize(
    "name",
    [
        "meps/XOR-v0",
        "meps/InvasionGame-v0",
        "FrozenLake-v1",
        "Blackjack-v1",
        "CartPole-v1",
    ],
)
def test_gymnasium_s_checker_passes(name, kind):
    # The checker says this of every wrapper.
    with pytest.warns(UserWarning, match="different from the unwrapped version"):
        check_env(wrapped(name, kind), skip_render_check=True)


@every_space
def test_thoughts_leave_the_environment_as_it_is(kind):
    env, plain = wrapped("FrozenLake-v1", kind), gym.make("FrozenLake-v1")
    initial, random = env.thought_space.initial, np.random.default_rng(0)
    for seed in range(20):
        (shown, info), cell = env.reset(seed=seed), plain.reset(seed=seed)[0]
        ended, thoughts = False, 0
        while not ended:
            action = random.integers(env.action_space.n)
            shown, reward, terminated, truncated, info = env.step(action)
            if action < 4:
                cell, *expected = plain.step(action)[:3]
                assert np.array_equal(shown["thought"], initial)
            else:
                thoughts, expected = thoughts + 1, [0, False]
            assert [shown["obs"], reward, terminated] == [cell, *expected]
            assert (info["is_thought"], info["thought_steps"]) == (action >= 4, thoughts)
            assert shown in env.observation_space
            ended = terminated or truncated


@every_space
def test_a_copy_carries_on_alike(kind):
    env = wrapped("FrozenLake-v1", kind)
    env.reset(seed=0)
    env.step(4)
    envs = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    for action in (4, 1, 4, 2):
        assert len({repr(each.step(action)) for each in envs}) == 1


def test_vector_environments_take_it():
    envs = gym.vector.SyncVectorEnv([lambda: wrapped("FrozenLake-v1", "transformer")] * 2)
    envs.reset(seed=0)
    shown, *_, info = envs.step(np.array([0, 5]))
    assert (shown["thought"].shape, info["is_thought"].tolist()) == ((2, 8), [False, True])


def test_thoughts_count_towards_the_step_limit():
    env = ThoughtMDP(lake(max_episode_steps=4), counter())
    for actions in ([4, 4, 4, 4], [4, 0, 4, 0], [0, 0, 0, 0]):
        env.reset()
        assert [env.step(action)[3] for action in actions] == [False, False, False, True]
    assert env.thought_shares.tolist() == [1, 0.5, 0]


def dreamer(env):
    weights = np.zeros((3, 4))
    weights[2, -1] = 1000
    return LinearAgent.for_env(env, weights=weights, bias=True, seed=0)


def test_an_agent_that_only_thinks_is_cut_off():
    env = ThoughtMDP(gym.make("meps/XOR-v0"), counter())
    with pytest.warns(StallWarning, match="100 thoughts in a row") as caught:
        assert meps.train(dreamer(env), env, episodes=3).lengths.tolist() == [101] * 3
    assert len(caught) == 1
    env = ThoughtMDP(gym.make("meps/XOR-v0"), counter(), max_thoughts=5, truncation_reward=-2)
    assert meps.train(dreamer(env), env, episodes=3).returns.tolist() == [-2] * 3
    masked = meps.train(dreamer(env), env, episodes=3, use_mask=True)
    assert (masked.lengths.tolist(), masked.returns.min() >= 0) == ([6] * 3, True)


def test_what_thoughts_pay():
    env = ThoughtMDP(lake(max_episode_steps=3), counter(), thought_reward=-1, truncation_reward=-5)
    for actions, rewards in [([4, 4, 0], [-1, -1, 0]), ([0, 4, 4], [0, -1, -6])]:
        env.reset()
        assert [env.step(action)[1] for action in actions] == rewards


def test_stalling_where_steps_cost_is_warned_of_and_cured_by_a_cost():
    def last_share(**options):
        cliff = gym.make("CliffWalking-v1", max_episode_steps=50)
        env = ThoughtMDP(cliff, Transformer(cliff, 1), **options)
        meps.train(LinearAgent.for_env(env, one_hot=True, seed=0), env, episodes=20_000, seed=0)
        return env.thought_shares[-200:].mean()

    with pytest.warns(StallWarning, match="step limit.*thought_reward="):
        assert last_share() > 0.9
    assert last_share(thought_reward=-10) < 0.1


def test_a_transition_may_name_its_state():
    env = ThoughtMDP(lake(), ThoughtSpace(["even", "odd"], 1, transition=lambda *_: "odd"))
    env.reset()
    assert env.step(4)[0]["thought"] == 1


def test_the_mask_joins_the_environment_s_and_the_thought_space_s():
    taxi = gym.make(next(name for name in gym.registry if name.startswith("Taxi")))
    own = taxi.reset(seed=0)[1]["action_mask"].tolist()
    env = ThoughtMDP(taxi, counter(allowed=lambda _, thought: [thought < 1]))
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [*own, 1]
    for steps in (1, 2):
        shown, *_, info = env.step(6)
        assert (shown["thought"], info["thought_steps"]) == (1, steps)
        assert info["action_mask"].tolist() == [*own, 0]


def test_a_meps_agent_honours_the_mask():
    game = gym.make("meps/InvasionGame-v0")
    env = ThoughtMDP(game, Scratchpad(game))
    result = meps.train(meps.Agent.for_env(env, seed=0), env, episodes=500, use_mask=True, seed=0)
    assert set(result.lengths) == {1, 2, 3}


class Echo(gym.Env):
    """Shows the same array each time, and keeps its last action."""

    def __init__(self, action_space):
        self.observation_space, self.action_space = spaces.MultiBinary(2), action_space
        self.shown = np.zeros(2, np.int8)

    def reset(self, *, seed=None, options=None):
        return self.shown, {}

    def step(self, action):
        self.taken = action
        return self.shown, 0.0, False, False, {}


@pytest.mark.parametrize(
    ("space", "actions"),
    [
        (spaces.Discrete(2, start=-1), [-1, 0]),
        (spaces.MultiDiscrete([2, 2], start=[0, 5]), [(0, 5), (0, 6), (1, 5), (1, 6)]),
        (spaces.MultiBinary(1), [(0,), (1,)]),
        (spaces.Dict(a=spaces.Discrete(2)), [{"a": 0}, {"a": 1}]),
    ],
)
def test_any_discrete_actions_become_one_list(space, actions):
    env = ThoughtMDP(Echo(space), counter())
    env.reset()
    for number, action in enumerate(actions, env.action_space.start):
        env.step(number)
        assert env.unwrapped.taken in space
        np.testing.assert_equal(env.unwrapped.taken, action)
    assert env.step(number + 1)[4]["is_thought"]


@pytest.mark.parametrize(
    ("space", "mask"),
    [(spaces.Discrete(2), [0, 0]), (spaces.MultiDiscrete([2]), (np.zeros(2, np.int8),))],
)
def test_only_the_last_observation_may_allow_nothing(space, mask):
    env = ThoughtMDP(inner := Echo(space), counter())
    env.reset()
    inner.step = lambda action: (inner.shown, 1.0, bool(action), False, {"action_mask": mask})
    assert env.step(1)[4]["action_mask"].tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="allows no action"):
        env.step(0)


def test_nobody_can_write_in_another_s_arrays():
    def scribble(observation, thought, action):
        observation[:] = 1
        thought += 1
        return thought

    thoughts = ThoughtSpace(spaces.Box(0, 9, (1,)), 1, initial=[0], transition=scribble)
    env = ThoughtMDP(Echo(spaces.Discrete(1)), thoughts)
    for _ in range(2):
        shown, info = env.reset()
        shown["obs"][:], shown["thought"][:], info["action_mask"][:] = 1, 5, 0
        np.testing.assert_equal(env.step(1)[0], {"obs": [0, 0], "thought": [1]})


@pytest.mark.parametrize(
    ("states", "initial", "stray"),
    [
        (spaces.Discrete(2), 0, 2),
        (spaces.Discrete(2), 0, 0.5),
        (spaces.Discrete(2), 0, None),
        (spaces.Box(0, 1, (2,)), [0, 0], [0, 1.5]),
        (spaces.Box(0, 1, (2,)), [0, 0], [0]),
        (spaces.Box(-np.inf, np.inf, (1,)), [0], [np.nan]),
        (spaces.MultiBinary(1), [0], [256]),
        (spaces.Tuple([spaces.Discrete(2)]), (0,), (2,)),
    ],
)
def test_a_transition_that_leaves_its_space_is_refused(states, initial, stray):
    thoughts = ThoughtSpace(states, ["wander"], initial=initial, transition=lambda *_: stray)
    env = ThoughtMDP(lake(), thoughts)
    env.reset()
    with pytest.raises(ValueError, match="left its space: 'wander' led from"):
        env.step(4)
    assert env.step(0)[4]["thought_steps"] == 0


class Forgetful(ThoughtSpace):
    def __init__(self):
        pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ThoughtMDP(gym.make("Pendulum-v1"), counter()), "must be discrete"),
        (lambda: ThoughtMDP(Echo(spaces.Text(3)), counter()), "Text"),
        (lambda: ThoughtMDP(Echo(spaces.MultiBinary(40)), counter()), "65,536 actions"),
        (lambda: ThoughtMDP("FrozenLake-v1", counter()), "env"),
        (lambda: ThoughtMDP(lake(), count), "ThoughtSpace"),
        (lambda: ThoughtMDP(lake(), Forgetful()), "must call super"),
        (lambda: ThoughtMDP(lake(), counter(), max_thoughts=0), "max_thoughts"),
        (lambda: ThoughtMDP(lake(), counter(), truncation_reward=np.nan), "truncation_reward"),
        (lambda: ThoughtMDP(lake(), Scratchpad(lake(map_name="8x8"))), "was made for"),
        (lambda: ThoughtMDP(lake(), ThoughtSpace(["a"], ["0"], transition=count)), "rename"),
        (lambda: ThoughtMDP(lake(), counter(allowed=lambda *_: [1, 1])).reset(), "allowed"),
        (lambda: ThoughtMDP(lake(), counter(allowed=lambda *_: [0.5])).reset(), "allowed"),
        (lambda: ThoughtMDP(lake(), counter(allowed=lambda *_: True)).reset(), "allowed"),
        (lambda: ThoughtMDP(lake(), counter(allowed=lambda *_: [[1]])).reset(), "allowed"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_steps_that_cannot_be_taken():
    env = ThoughtMDP(lake(), counter())
    with pytest.raises(gym.error.ResetNeeded):
        env.step(4)
    env.reset()
    for action in (5, -1, 1.0, "think"):
        with pytest.raises(ValueError, match="from 0 to 4"):
            env.step(action)
