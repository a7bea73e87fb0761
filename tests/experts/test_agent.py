import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import meps
from meps.experts import ExpertAgent, Hierarchy, Layer, Perception

BRIEF = {"lookbehind": 1, "lookahead": 1}


class Corridor(gym.Env):
    """It starts in the middle of seven cells, and only the two ends pay."""

    observation_space, action_space = spaces.Discrete(7), spaces.Discrete(2)

    def __init__(self, left, right):
        self.pay = {0: left, 6: right}

    def reset(self, *, seed=None, options=None):
        self.cell = 3
        return self.cell, {}

    def step(self, action):
        self.cell += 2 * action - 1
        return self.cell, self.pay.get(self.cell, 0.0), self.cell in self.pay, False, {}


def walker(env, seed, **options):
    """Cluster 2c + a is the cell c after the action a, and the last is the start."""
    eye = np.eye(9)
    centres = [eye[cell] + eye[7 + action] for cell in range(7) for action in range(2)] + [eye[3]]
    layer = Layer(15, centres=centres, learning_rate=0, lookbehind=1, lookahead=3, exploration=0.3)
    return ExpertAgent.for_env(env, layer, seed=seed, **options)


def frozen_after(env, seed, **options):
    agent = walker(env, seed, **options)
    meps.train(agent, env, steps=2000)
    agent.learning = False
    return agent


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("left", "right", "end"), [(0.0, 1.0, 1), (5.0, 0.0, 5), (-1.0, 1.0, 1)])
def test_it_walks_straight_to_the_reward(left, right, end, seed):
    env = Corridor(left, right)
    result = meps.train(frozen_after(env, seed, selection="greedy"), env, episodes=5)
    assert (result.returns.tolist(), result.lengths.tolist()) == ([end] * 5, [3] * 5)


@pytest.mark.parametrize("selection", ["sample", "greedy"])
def test_punishment_alone_keeps_it_away(selection):
    env = Corridor(-1.0, 0.0)
    agent = frozen_after(env, 0, selection=selection)
    assert meps.train(agent, env, episodes=50).returns.min() == 0


def test_the_plan_names_the_way_and_its_worth():
    agent = frozen_after(Corridor(0.0, 10.0), 0, selection="greedy")
    asked = agent.explain(3)
    assert agent.act(3) == 1
    assert agent.plan() == asked
    (intention,) = asked.intentions
    assert (intention.winner, intention.route, intention.actions) == (14, (9, 11, 13), (1, 1, 1))
    # Aims that cannot be met are tried too, but these three never fail.
    assert intention.value == pytest.approx(0.1 * 10 * 0.9**3)
    assert "plans 14 -> 9 -> 11 -> 13 by actions 1, 1, 1, worth 0.729" in str(asked)
    assert json.loads(json.dumps(asked.to_dict()))["action"] == 1
    assert agent.cluster_actions()[:14] == [0, 1] * 7


def test_it_follows_a_teacher_in_the_teacher_s_proportions():
    agent = walker(Corridor(0.0, 0.0), 0)
    for _ in range(3):
        agent.demonstrate([3, 4, 5, 6], [1, 1, 1])
    agent.demonstrate([3, 2, 1, 0], [0, 0, 0])
    agent.learning = False
    assert agent.action_probabilities(3) == pytest.approx({0: 0.25, 1: 0.75}, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_with_an_event_at_every_step_it_learns_to_stay(seed):
    layer = Layer(6, events="steps", exploration=0.1)
    agent, arms = ExpertAgent(spaces.Discrete(1), spaces.Discrete(2), layer, seed=seed), []
    for _ in range(2000):
        arms.append(agent.act(0))
        agent.learn(float(arms[-1] == 0))
    assert np.mean(arms[-500:]) < 0.2


def test_with_an_event_at_every_step_it_repeats_as_the_teacher_does():
    layer = Layer(6, **BRIEF, events="steps")
    agent = ExpertAgent(spaces.Discrete(1), spaces.Discrete(2), layer, seed=0)
    taught = np.random.default_rng(0).random(5000) < 0.1
    agent.demonstrate([0] * 5000, taught.astype(int))
    agent.learning = False
    assert np.mean([agent.act(0) for _ in range(3000)]) == pytest.approx(0.1, abs=0.04)


def test_the_plan_keeps_the_latest_mask(tmp_path):
    agent = walker(Corridor(0.0, 0.0), 0)
    agent.act(3, mask=[0, 1])
    agent.save(tmp_path / "a.meps")
    assert meps.load(tmp_path / "a.meps").plan().probabilities == {1: 1}
    assert agent.action_probabilities(3) == {0: 0.5, 1: 0.5}


def test_a_refused_demonstration_changes_nothing():
    agent = walker(Corridor(0.0, 0.0), 0)
    agent.learn(0.5)
    before = pickle.dumps(agent)
    for observations, actions, rewards, message in [
        ([3, 4], [1, 1, 1], None, "2 observations and 3 actions"),
        ([3, 4, 9], [1, 1], None, "not in Discrete"),
        ([3, 4, 5], [1, 2], None, "not in the action space"),
        ([3, 4, 5], [1, 1], [0, np.nan], "reward"),
    ]:
        with pytest.raises(ValueError, match=message):
            agent.demonstrate(observations, actions, rewards=rewards)
    assert agent.hierarchy.expert().sequences() == []
    assert pickle.dumps(agent) == before


@pytest.mark.parametrize("seed", range(3))
def test_continuous_actions_are_read_from_the_centres(seed):
    steering = spaces.Box(np.float32([-2, 10]), np.float32([2, 20]))
    agent = ExpertAgent(spaces.Discrete(2), steering, Layer(6, **BRIEF, batch=10), seed=seed)
    taught = [[-1.5, 12], [1.0, 19]]
    for sign in np.random.default_rng(seed).integers(2, size=600):
        agent.demonstrate([sign], [taught[sign]])
    agent.learning = False
    for sign in (0, 1):
        action = agent.copy().act(sign)
        assert action in steering
        assert action == pytest.approx(taught[sign], abs=0.05)
    with pytest.raises(ValueError, match="is not in Box"):
        agent.plan(action=[0, 50])


SPACES = [
    spaces.Discrete(3, start=-1),
    spaces.MultiDiscrete([2, 3], start=[5, 0]),
    spaces.MultiBinary(3),
    spaces.Box(-1, 3, (2, 2)),
    spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]),
    spaces.Dict({"a": spaces.Discrete(2), "b": spaces.MultiDiscrete([2, 2])}),
]


@pytest.mark.parametrize("space", SPACES, ids=lambda space: type(space).__name__)
def test_every_space_is_seen_acted_in_and_saved(space, tmp_path):
    space.seed(0)
    agent = ExpertAgent(space, space, [Layer(8, batch=10), Layer(3, batch=10)], seed=0)
    for step in range(100):
        assert agent.act(space.sample()) in space
        agent.learn(step % 3 - 1)
    agent.save(tmp_path / "a.meps")
    loaded, shown = meps.load(tmp_path / "a.meps"), space.sample()
    assert str(loaded.explain(shown)) == str(agent.explain(shown))
    assert repr(loaded.act(shown)) == repr(agent.act(shown))


@pytest.mark.parametrize(
    ("observed", "acted", "message"),
    [
        (spaces.Text(3), SPACES[0], "the observation space is"),
        (SPACES[0], spaces.Box(0, np.inf, (1,)), "finite bounds"),
        (SPACES[0], spaces.Tuple(SPACES[2:4]), "a Box among its parts"),
    ],
)
def test_unsupported_spaces(observed, acted, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ExpertAgent(observed, acted, Layer())


def test_a_layer_s_option_is_pointed_to_the_layer():
    with pytest.raises(TypeError, match=r"write Layer\(exploration="):
        ExpertAgent.for_env(Corridor(0.0, 0.0), Layer(), exploration=0.1)


def test_an_agent_s_hierarchy_takes_no_stream():
    with pytest.raises(ValueError, match="the agent's act"):
        walker(Corridor(0.0, 0.0), 0).hierarchy.run(np.eye(7))


def test_perception_gives_clips_and_their_pictures():
    game = meps.envs.PicturedInvasionGame(noise=0)
    game.reset(seed=0)
    digits = np.unique([game.reset()[0][:, :7] for _ in range(100)], axis=0)
    env = Perception(game, Hierarchy((9, 21), Layer(10, field=(9, 7), centres=digits)))
    assert env.observation_space == spaces.MultiDiscrete([10] * 3)
    clusters, shown = env.reset(seed=1)[0], game.reset(seed=1)[0]
    assert (np.hstack(digits[clusters]) == shown).all()
    shown[:, 7:14] = np.nan
    np.testing.assert_array_equal(env.picture([f"obs{i}={clusters[i]}" for i in (0, 2)]), shown)
    assert env.hierarchy.expert().sequences() == []
    with pytest.raises(ValueError, match="obs3=0"):
        env.picture("obs3=0")
    with pytest.raises(ValueError, match=r"shape \(9, 21\), but the hierarchy takes \(9,\)"):
        Perception(game, Hierarchy(9, Layer()))
