"""`train_population`, in PettingZoo's two kinds of environment and in a compiled world."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv
from pettingzoo.classic.tictactoe import tictactoe

import meps
from meps.experiments import locusts


class Diary:
    """Writes down its calls."""

    def __init__(self):
        self.calls = []

    def act(self, observation, *, mask=None):
        self.calls.append(("act", observation))
        return 0

    def learn(self, reward):
        self.calls.append(("learn", reward))

    def end_episode(self, observation=None, *, truncated=False):
        self.calls.append(("end", observation, truncated))


class Relay(ParallelEnv):
    """At each step a runner joins. It sees the time, earns ten times that, and leaves after two."""

    def observation_space(self, agent):
        return Discrete(9)

    def action_space(self, agent):
        return Discrete(2)

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, ["runner0"]
        return {"runner0": 0}, {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        every = self.agents + [f"runner{self.time}"] * (self.time < 3)
        ended = {name: int(name[-1]) == self.time - 2 for name in every}
        self.agents = [name for name in every if not ended[name] and self.time < 3]
        values = (self.time, 10 * self.time, self.time == 3, {})
        seen, paid, cut, infos = (dict.fromkeys(every, each) for each in values)
        return seen, paid, ended, cut, infos


def test_players_come_and_go_and_each_learns_only_from_its_own_steps():
    diaries = {}
    found = meps.train_population(lambda n: diaries.setdefault(n, Diary()), Relay(), episodes=2)
    first = [("act", 0), ("learn", 10), ("act", 1), ("learn", 20), ("end", None, False)]
    assert diaries["runner0"].calls == 2 * first
    assert diaries["runner2"].calls == 2 * [("act", 2), ("learn", 30), ("end", 3, True)]
    assert found["runner1"].rewards.tolist() == [20, 30, 20, 30]
    assert (found["runner1"].returns.tolist(), found["runner2"].lengths.tolist()) == (
        [50, 50],
        [1, 1],
    )


def test_players_who_share_a_memory_keep_their_own_glow():
    agent = meps.Agent.for_env(Relay(), player="runner0", policy=meps.Softmax(0), glow_damping=0)
    meps.train_population(lambda name: agent, Relay(), episodes=1)
    gained = [sum(agent.h({f"obs={t}"}, {f"action={a}"}) - 1 for a in (0, 1)) for t in range(3)]
    assert gained == [10 + 20, 20 + (20 + 30), 30 + 30]


def test_tic_tac_toe_trains_two_agents_that_seldom_lose_to_chance():
    env = tictactoe.raw_env()
    first, second = env.possible_agents
    agents = {name: meps.ValueAgent.for_env(env, player=name, seed=7) for name in (first, second)}
    meps.train_population(agents, env, episodes=30_000, seed=7)
    for name, other in [(first, second), (second, first)]:
        agents[name].learning = False
        played = meps.train_population({name: agents[name], other: None}, env, episodes=400, seed=8)
        assert (played[name].returns < 0).mean() < 0.1
        assert np.array_equal(played[name].returns, -played[other].returns)


def deal(state, rng):
    state[0] = 5 + rng.integers(6)


def pile(state, player, rng):
    return state[0]


def take(state, player, action, rewards, rng):
    """Nim: whoever takes the last stone wins."""
    state[0] -= action
    if state[0] == 0:
        rewards[player] += 1
        rewards[(player + 1) % len(rewards)] -= 1
    return state[0] == 0


def nim(players=2, **options):
    spaces = {"observation_space": Discrete(11), "action_space": Discrete(2, start=1)}
    allowed = {"mask": lambda state, player: (True, state[0] >= 2)}
    return meps.CompiledWorld(
        deal, pile, take, players=players, state=[0], **spaces, **allowed, **options
    )


class InPython:
    def __init__(self, world):
        self.world = world

    def __getattr__(self, name):
        return getattr(self.world, name)


@pytest.mark.parametrize(("players", "rounds"), [(2, None), (3, 2), (7, None)])
@pytest.mark.parametrize("shares", [False, True])
def test_a_compiled_world_gives_the_same_in_the_core_as_in_python(
    players, rounds, shares, monkeypatch
):
    world, found = nim(players, max_rounds=rounds), []
    for env in (InPython(world), world):
        made = [
            meps.Agent.for_env(env, glow_damping=0.2, seed=n)
            if n % 2
            else meps.ValueAgent.for_env(env, seed=n)
            for n in range(players)
        ]
        agents = {name: made[n % 2 if shares else n] for n, name in enumerate(env.possible_agents)}
        results = meps.train_population(agents, env, episodes=200, seed=0)
        found.append([(r.rewards.tolist(), r.lengths.tolist()) for r in results.values()])
        found[-1] += [agent.rules(top=None) for agent in made]
        monkeypatch.setattr(world.turns._program.blueprint.__class__, "words", None)
    assert found[0] == found[1]


def test_one_agent_in_both_seats_learns_nim():
    world = nim()
    agent = meps.ValueAgent.for_env(world, seed=3)
    meps.train_population(
        dict.fromkeys(world.possible_agents, agent), world, episodes=20_000, seed=3
    )
    agent.learning = False
    assert [agent.act(stones) for stones in (2, 4, 5, 7, 8)] == [2, 1, 2, 1, 2]
    with pytest.raises(ValueError, match=r"outside its space: obs is -1"):
        meps.train_population(
            lambda name: None,
            world,
            episodes=500,
            seed=0,
            use_mask=False,
        )


@pytest.mark.parametrize("count", [5, 40])
def test_locusts_march_unless_they_forget_quickly(count):
    world = locusts.ring(count)
    means = [
        np.mean(
            [
                locusts.march(world, [agent.copy(seed=seed * 99 + n) for n in range(count)], seed)
                for seed in range(50, 60)
            ]
        )
        for forgetting in (0, 0.1)
        for agent in [meps.Agent.for_env(world, policy=meps.Proportional(), forgetting=forgetting)]
    ]
    assert means[0] > 0.95
    assert 0.3 < means[1] < 0.6


def test_bad_input():
    world, cart = nim(), gym.make("CartPole-v1")
    agent = meps.Agent.for_env(world)
    for agents, env, message in [
        ({"player_0": agent}, world, "the player 'player_1' has no agent"),
        ({"player0": agent}, world, "Did you mean 'player_0'"),
        (lambda name: meps.ValueAgent.for_env(cart), world, "made for another environment"),
        (dict.fromkeys(world.possible_agents, Diary()), world, "needs select_episode"),
        ([agent], world, "give a dict"),
        ({}, cart, "meps.train"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            meps.train_population(agents, env, episodes=1)
    with pytest.raises(TypeError, match="train_population"):
        meps.train(agent, world, steps=1)
    with pytest.raises(ValueError, match="name one with player="):
        meps.Agent.for_env(Relay())


def test_a_world_s_step_may_not_return_a_tuple():
    spaces = {"observation_space": Discrete(11), "action_space": Discrete(2)}
    world = meps.CompiledWorld(
        deal, pile, lambda s, p, a, r, rng: (1.0, False), players=2, state=[0], **spaces
    )
    with pytest.raises(ValueError, match="step returns a tuple"):
        meps.train_population(lambda name: None, world, episodes=1)
