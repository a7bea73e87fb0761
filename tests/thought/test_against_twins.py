import gymnasium as gym
import numpy as np
import pytest

import thought_twins as twins
from meps import _core
from meps.thought import LinearAgent, Transformer

LAKE = gym.make("FrozenLake-v1")
ACTIONS = 4


@pytest.mark.parametrize(
    ("width", "heads", "hidden", "layers"),
    [(8, 2, 32, 2), (8, 1, 5, 1), (6, 3, 7, 3), (40, 4, 70, 2), (3, 3, 1, 2)],
)
def test_the_transformer(width, heads, hidden, layers, instruction_set):
    thoughts = Transformer(LAKE, 3, width=width, heads=heads, hidden=hidden, layers=layers, seed=1)
    weights, thought, random = thoughts.weights, thoughts.initial, np.random.default_rng(0)
    for state, action in random.integers((16, 3), size=(40, 2)):
        tokens = weights["states"][state], thought, weights["actions"][action]
        thought = thoughts.transition(state, thought, action)
        assert thought == pytest.approx(twins.transformer(weights, heads, tokens)[-1], abs=1e-4)
        assert thought in thoughts.states


def test_the_token_of_an_observation_with_several_parts():
    env = gym.make("CartPole-v1")
    env.observation_space = gym.spaces.Tuple([gym.spaces.Discrete(3), gym.spaces.Box(-9, 9, (2,))])
    thoughts = Transformer(env, 1)
    weights = thoughts.weights
    token = np.array([0, 0, 1, 0.5, -4]) @ weights["states"] / np.sqrt(3)
    expected = twins.transformer(weights, 2, [token, thoughts.initial, weights["actions"][0]])
    found = thoughts.transition((2, np.float32([0.5, -4])), thoughts.initial, 0)
    assert found == pytest.approx(expected[-1], abs=1e-4)


def test_the_weights_have_the_stated_distributions():
    weights = Transformer(LAKE, 500, width=64, hidden=128).weights
    assert [weights["actions"].mean(), weights["actions"].std()] == pytest.approx([0, 1], abs=0.03)
    for name, bound in [("query", np.sqrt(6 / 128)), ("down", np.sqrt(6 / 192))]:
        quartiles = np.quantile(weights[name], [0, 0.25, 0.5, 0.75, 1]) / bound
        assert quartiles == pytest.approx([-1, -0.5, 0, 0.5, 1], abs=0.05)


def test_every_instruction_set_gives_the_same_thoughts():
    thoughts, found = Transformer(LAKE, 1, width=24, hidden=50), set()
    for name in _core.instruction_sets():
        _core.use_instruction_set(name)
        found.add(thoughts.transition(3, thoughts.initial, 0).tobytes())
    assert len(found) == 1


def new_agent(**options):
    space = gym.spaces.Tuple([gym.spaces.Discrete(3), gym.spaces.Box(-2, 2, (2,), float)])
    return LinearAgent(space, gym.spaces.Discrete(ACTIONS), one_hot=True, seed=0, **options)


def weights_of(agent):
    state = agent._core.state()
    return state["policy_weights"].reshape(-1, ACTIONS), state["value_weights"]


def play(agent, random, episodes):
    """Few observations and masks, so that steps share rows of the batch."""

    def observe():
        shown = int(random.integers(3)), random.choice([-1.5, 0.5], 2)
        return shown, np.array([*np.eye(3)[shown[0]], *shown[1], 1])

    played = []
    for _ in range(episodes):
        steps = []
        for _ in range(random.integers(1, 7)):
            (shown, features), reward = observe(), random.normal()
            mask = np.int8([1, 1, 1, random.integers(2)])
            steps.append(twins.Step(features, mask, agent.act(shown, mask=mask), reward))
            agent.learn(reward)
        (shown, features), truncated = observe(), random.random() < 0.5
        agent.end_episode(shown, truncated=truncated)
        follows = truncated and agent.options["bootstrap"]
        played.append(twins.Episode(steps, features if follows else None))
    return played


OPTIONS = [
    {"bias": True},
    {"bootstrap": False, "entropy_bonus": 0.5, "clip": 0.05},
    {"bias": True, "discount": 0.7, "gae_lambda": 0.4, "entropy_bonus": 0},
]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("moved", [0, 0.1, 1], ids=["unclipped", "some clipped", "most clipped"])
def test_the_gradients_agree_with_finite_differences(options, moved, instruction_set):
    agent, random = new_agent(**options), np.random.default_rng(1)
    policy, value = weights_of(agent)
    losses = twins.Losses(play(agent, random, 20), policy, value, agent.options)
    policy, value = (each + moved * random.normal(size=each.shape) for each in (policy, value))
    of_policy, of_value = agent._core.gradients(policy, value)
    expected = twins.finite_differences(losses.of_policy, policy)
    expected[-1] *= agent.options["bias"]
    assert np.abs(expected).max() > 0.01
    assert of_policy == pytest.approx(expected.ravel(), abs=1e-7)
    assert of_value == pytest.approx(twins.finite_differences(losses.of_value, value), abs=1e-7)


@pytest.mark.parametrize("options", OPTIONS)
def test_whole_iterations(options):
    agent, random = new_agent(batch=8, learning_rate=0.05, **options), np.random.default_rng(2)
    policy, value = (twins.Adam(each, 0.05) for each in weights_of(agent))
    for iteration in range(3):
        losses = twins.Losses(play(agent, random, 8), policy.weights, value.weights, agent.options)
        for _ in range(3):
            value.descend(twins.finite_differences(losses.of_value, value.weights))
            if iteration > 0:
                gradient = twins.finite_differences(losses.of_policy, policy.weights)
                gradient[-1] *= agent.options["bias"]
                policy.descend(gradient)
        assert weights_of(agent)[0] == pytest.approx(policy.weights, abs=1e-5)
        assert weights_of(agent)[1] == pytest.approx(value.weights, abs=1e-5)
    assert agent.iterations == 3
