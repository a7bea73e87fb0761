"""Classic Projective Simulation learns Gymnasium's tasks: the mean return of the last tenth."""

import gymnasium as gym
import numpy as np
import pytest

import meps

CART_POLE_BINS = [
    1,
    np.linspace(-1.5, 1.5, 4),
    np.linspace(-0.21, 0.21, 7),
    np.linspace(-1.5, 1.5, 7),
]


def late(env, beta, glow_damping, episodes, *, size, seed, field="returns", **options):
    agent = meps.Agent.for_env(env, policy=meps.Softmax(beta), glow_damping=glow_damping, **options)
    result = meps.train_ensemble(agent, env, size=size, episodes=episodes, seed=seed)
    return getattr(result, field)[:, -episodes // 10 :].mean()


def frozen_lake(seed):
    return late(gym.make("FrozenLake-v1", is_slippery=False), 1, 0.1, 1000, size=4, seed=seed)


def taxi(seed):
    return late(gym.make("Taxi-v4"), 0.03, 0.02, 10_000, size=8, seed=seed)


def blackjack(seed):
    return late(gym.make("Blackjack-v1"), 0.1, 0.5, 50_000, size=2, seed=seed)


class PaidAtTheGoal(gym.Wrapper):
    """Trains on +1 at the goal, and keeps the task's own return."""

    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        self.own_returns[-1] += reward
        return observation, float(terminated), terminated, truncated, info

    def reset(self, **options):
        self.own_returns = [*getattr(self, "own_returns", []), 0]
        return super().reset(**options)


def cliff_walking(seed):
    returns = []
    for member in range(4 * seed, 4 * seed + 4):
        env = PaidAtTheGoal(gym.make("CliffWalking-v1"))
        agent = meps.Agent.for_env(env, glow_damping=0.2, seed=member)
        meps.train(agent, env, episodes=500, seed=member)
        returns += env.own_returns[-50:]
    return np.mean(returns)


def cart_pole(seed):
    return late(gym.make("CartPole-v1"), 0.0003, 0.01, 2000, size=2, seed=seed, bins=CART_POLE_BINS)


@pytest.mark.parametrize(
    ("task", "threshold"),
    [(frozen_lake, 0.95), (taxi, 6), (blackjack, -0.16), (cliff_walking, -20), (cart_pole, 200)],
)
def test_threshold(task, threshold):
    mean = task(seed=0)
    print(f"{task.__name__}: {mean:.3f}")
    assert mean > threshold
