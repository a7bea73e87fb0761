"""A three-layer task of one's own, with the slips that a first try makes."""

import itertools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import meps
import meps_quantum as mq
from frequencies import assert_drawn_from
from meps.sweeps import agents

LAYERS = [
    [meps.SomeOf("sign", list("abc"))],
    [meps.OneOf("cause", list("xy"))],
    [meps.OneOf("fix", list("pq"))],
]
BOTH = spaces.Dict(cause=spaces.Discrete(2), fix=spaces.Discrete(2))
CASE = {"sign=a", "sign=c"}


class Shop(gym.Env):
    observation_space = spaces.MultiBinary(3)

    def __init__(self, action_space=BOTH):
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        return np.int8([1, 0, 1]), {}

    def step(self, action):
        return np.int8([1, 0, 1]), float(action in (1, {"cause": 0, "fix": 1})), True, False, {}


FIX_ONLY = Shop(spaces.Discrete(2))


def trained(env, **coupling):
    memory = meps.Memory(LAYERS, io=[[(2, 1)], [(1, 1)]], walk="discard_passive")
    agent = meps.Agent(memory, coupling=meps.Coupling(env, **coupling), seed=0)
    meps.train(agent, env, episodes=20, seed=0)
    return agent


def test_an_explanation_says_when_nothing_gives_hidden_clips_their_meaning():
    assert "The action leaves out 'cause'" in str(trained(FIX_ONLY).explain(CASE))
    assert trained(Shop()).explain(CASE).notes == ()


def test_two_causes_at_once_name_the_walk_that_cures_it():
    agent = meps.Agent(meps.Memory(LAYERS), coupling=meps.Coupling(Shop()), seed=0)
    with pytest.raises(meps.WalkError, match="discard_passive"):
        meps.train(agent, Shop(), episodes=200)


@pytest.mark.parametrize(
    "train", [meps.train, lambda *a, **k: meps.train_ensemble(*a, size=1, **k)]
)
def test_an_agent_that_does_not_fit_the_environment_is_refused(train):
    for agent, env in [(trained(Shop()), FIX_ONLY), (trained(FIX_ONLY), Shop())]:
        with pytest.raises(ValueError, match="make an agent for this environment"):
            train(agent, env, steps=1)
    with pytest.raises(ValueError, match=r"coupling=meps.Coupling\(env\)"):
        train(meps.Agent(meps.Memory(LAYERS)), FIX_ONLY, steps=1)


def test_for_env_points_to_the_right_call():
    with pytest.raises(TypeError, match=r"Agent\(memory, coupling="):
        meps.Agent.for_env(FIX_ONLY, memory=meps.Memory(LAYERS))
    with pytest.raises(TypeError, match="takes io, not bodies"):
        meps.Agent.for_env(FIX_ONLY, bodies=2)


def test_a_coupling_may_guess_where_no_tail_is_excited(tmp_path):
    with pytest.raises(meps.WalkError, match=r"smaller tails in io.*guess"):
        trained(Shop()).act({"sign=a"})
    trained(Shop(), guess=True).save(tmp_path / "a.meps")
    agent = meps.load(tmp_path / "a.meps")
    exact = agent.action_probabilities(set())
    assert exact == dict.fromkeys(itertools.product((0, 1), repeat=2), 0.25)
    assert_drawn_from([tuple(agent.act({"sign=a"}).values()) for _ in range(1000)], exact)
    assert agent.explain(CASE).without == {"sign=a": 0.25, "sign=c": 0.25}


def test_a_guess_sets_each_free_bit_at_random():
    memory = meps.Memory([LAYERS[0], [meps.SomeOf("fix", list("pqr"))]])
    coupling = meps.Coupling(Shop(spaces.MultiBinary(3)), guess=True)
    agent, mask = meps.Agent(memory, coupling=coupling, seed=0), np.int8([2, 0, 2])
    exact = agent.action_probabilities(set(), mask=mask)
    assert exact == {(p, 0, r): 0.25 for p in (0, 1) for r in (0, 1)}
    assert_drawn_from([tuple(agent.act(set(), mask=mask).tolist()) for _ in range(1000)], exact)
    assert agent.explain({"sign=a"}, action="fix=p", mask=mask).without == {"sign=a": 0.25}
    assert agent.explain({"sign=a"}, action="fix=q", mask=mask).without == {"sign=a": 0}


@pytest.mark.parametrize("family", [meps.Agent, mq.HamiltonianAgent, mq.PhotonicAgent])
def test_act_takes_clip_names_as_queries_do(family):
    by_name, by_number = (family.for_env(gym.make("meps/XOR-v0"), seed=0) for _ in range(2))
    for _ in range(30):
        assert by_name.act({"obs0=1", "obs1=0"}) == by_number.act((1, 0))
    for names, message in [
        ({"obs0=1"}, "0 values of obs1"),
        ({"obs0=1", "obs0=0", "obs1=0"}, "2 values of obs0"),
        ({"obs0=1", "obs1=0", "action=0"}, "no observation excites the clip 'action=0'"),
    ]:
        with pytest.raises(ValueError, match=message):
            by_name.act(names)


def test_an_action_may_be_named_in_part_or_as_it_is_printed():
    agent = trained(Shop())
    exact = agent.action_probabilities(CASE)
    assert agent.explain(CASE, action="cause=y + fix=p").probability == exact[1, 0]
    assert agent.explain(CASE, action="fix=p").probability == max(exact[0, 0], exact[1, 0])
    assert agent.explain(CASE, action="fix=q").action == {"cause=x", "fix=q"}


def test_a_trained_agent_is_quantised_without_its_hidden_read_out():
    agent = trained(Shop())
    with pytest.raises(ValueError, match="give from_agent a coupling="):
        mq.HamiltonianAgent.from_agent(agent)
    options = {"coupling": meps.Coupling(FIX_ONLY), "scheme": "lindblad", "coherence": 0}
    exact = agent.action_probabilities(CASE)
    found = mq.HamiltonianAgent.from_agent(agent, **options).action_probabilities(CASE)
    assert found[1] == pytest.approx(exact[0, 1] + exact[1, 1])


OWN = """
import gymnasium, meps
gymnasium.register("Bits-v0", lambda: meps.envs.XOR())
def forgetful():
    memory()
def memory():
    bits, idea, answer = ([meps.OneOf(n, [0, 1]) for n in names] for names in ("ab", "i", "z"))
    return meps.Memory([bits, idea, answer], walk="discard_passive")
"""


def test_commands_find_a_module_of_one_s_own(meps_command, monkeypatch):
    monkeypatch.setattr(gym.envs.registration, "registry", dict(gym.registry))
    Path("own_bits.py").write_text(OWN)
    assert (
        "Saved own_bits-Bits-v0.meps" in meps_command("train", "own_bits:Bits-v0", "--steps", 9)[1]
    )
    Path("s.toml").write_text(
        'steps = 9\nseeds = 2\n[environments]\nid = "meps/XOR-v0"\n'
        '[agents]\nmemory = "own_bits:memory"\nguess = true'
    )
    assert meps_command("sweep", "s.toml", "--workers", 1)[::2] == (0, "")
    Path("s.toml").write_text(Path("s.toml").read_text().replace(":memory", ":forgetful"))
    assert "what own_bits:forgetful gives is None" in meps_command("sweep", "s.toml")[2]


def test_a_sweep_s_guess_keeps_a_saved_coupling(tmp_path):
    env = gym.make("meps/XOR-v0")
    layers = [[meps.OneOf(name, [0, 1]) for name in names] for names in ("ab", "z")]
    coupling = meps.Coupling(env, percepts=["b", "a"])
    meps.Agent(meps.Memory(layers), coupling=coupling).save(tmp_path / "a.meps")
    agent, _ = agents.recipe({"memory": "a.meps", "guess": True}, tmp_path).build(env, 0)
    assert agent.explain((0, 1)).percept == {"b=0", "a=1"}
    assert agent.action_probabilities(set()) == {0: 0.5, 1: 0.5}


@pytest.mark.parametrize("family", [meps.Agent, mq.HamiltonianAgent, mq.PhotonicAgent])
def test_every_family_completes_an_action_that_is_named_in_part(family):
    agent, seen = family.for_env(Shop(), seed=0), np.int8([1, 0, 1])
    exact = agent.action_probabilities(seen)
    found = agent.explain(seen, action="action.fix=1").probability
    assert found == pytest.approx(max(exact[0, 1], exact[1, 1]))
    with pytest.raises(ValueError, match="no possible action holds"):
        agent.explain(seen, action="action.fix=1", mask={"cause": None, "fix": np.int8([1, 0])})
