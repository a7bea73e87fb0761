"""A thought space of one's own: a running parity, with which one-body agents solve the invasion."""

import gymnasium as gym

import meps
from meps.thought import ThoughtMDP, ThoughtSpace


class Parity(ThoughtSpace):
    """Remembers which observables it has added, and whether their sum is odd."""

    def __init__(self, count):
        self.sums = [
            (added, odd) for added in range(2**count) for odd in (0, 1) if added or not odd
        ]
        self.count = count
        names = [self.name(added, odd) for added, odd in self.sums]
        super().__init__(names, [f"add obs{at}" for at in range(count)])

    def name(self, added, odd):
        terms = "+".join(f"obs{at}" for at in range(self.count) if added >> at & 1)
        return f"{terms} is {'odd' if odd else 'even'}" if added else "nothing"

    def transition(self, observation, thought, action):
        added, odd = self.sums[thought]
        return self.sums.index((added | 1 << action, (odd + observation[action]) % 2))

    def allowed(self, observation, thought):
        added, _ = self.sums[thought]
        return [not added >> at & 1 for at in range(self.count)]


env = ThoughtMDP(gym.make("meps/InvasionGame-v0"), Parity(3))
agent = meps.Agent.for_env(env, io=[(1, 1)], glow_damping=0.5, seed=0)
returns = meps.train(agent, env, episodes=5000, use_mask=True, seed=0).returns
print(f"Right doors in the last 1,000 rounds: {(returns[-1000:] > 0).mean():.0%}\n")
print(env.explain(agent, (3, 4, 7), top=1))
