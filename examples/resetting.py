"""A searcher learns when to start again (arXiv:2503.11330). It needs the extra `compiled`."""

import gymnasium as gym

import meps


def reset(state, rng):
    state[0] = state[1] = 0  # its position, and the steps since it last stood at 0
    return 0


def step(state, action, rng):
    state[0] += rng.normal()
    state[1] += 1
    found = action == 0 and state[0] >= 5
    if action == 1 or found or state[1] == 2000:
        reset(state, rng)
    return int(state[1]), float(found), False


spaces = {"observation_space": gym.spaces.Discrete(2000), "action_space": gym.spaces.Discrete(2)}
env = meps.CompiledEnv(reset, step, state=[0, 0], max_episode_steps=5000, **spaces)
options = {"policy": meps.Proportional(), "forgetting": 3e-6, "glow_damping": 0.12}
agent = meps.Agent.for_env(env, seed=0, **options)

returns = meps.train_ensemble(agent, env, size=4, episodes=600, seed=0).returns
print(f"Reward per step in the last 100 episodes: {returns[:, -100:].mean() / 5000:.4f}")
