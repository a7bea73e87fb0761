"""Classic Projective Simulation with glow on one of Gymnasium's tasks, using its action masks."""

import gymnasium as gym

import meps

env = gym.make("Taxi-v4")
agent = meps.Agent.for_env(env, policy=meps.Softmax(0.03), glow_damping=0.02, seed=0)
returns = meps.train(agent, env, episodes=3000, use_mask=True, seed=0).returns
print(f"Mean return: {returns[:300].mean():.0f} at first, {returns[-300:].mean():.0f} at last")
