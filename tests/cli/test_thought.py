"""The commands, on agents that think."""

import gymnasium as gym
import pytest

import meps
from meps.thought import LinearAgent, Scratchpad, ThoughtMDP

XOR = gym.make("meps/XOR-v0", wrong_reward=-10)


@pytest.mark.parametrize("command", ["rules", "report", "export"])
def test_commands_on_clips_say_what_the_file_holds(command, meps_command):
    LinearAgent.for_env(XOR).save("a.meps")
    status, out, errors = meps_command(command, "a.meps")
    assert (status, out) == (1, "")
    assert "holds a LinearAgent, which has no " in errors


def test_a_linear_agent_is_trained_and_explained(meps_command):
    options = ("--family", "linear", "--steps", 500, "--out", "a.meps")
    assert meps_command("train", "FrozenLake-v1", *options)[0] == 0
    shown = meps_command("explain", "a.meps", "obs=4", "--action", "2")[1]
    assert shown.strip() == str(meps.load("a.meps").explain(4, action=2))
    assert (
        "no history to record" in meps_command("train", "FrozenLake-v1", *options, "--history")[2]
    )


def test_a_meps_agent_s_thoughts_keep_their_names(meps_command, tmp_path):
    env = ThoughtMDP(XOR, Scratchpad(XOR))
    agent = meps.Agent.for_env(env, io=[(1, 1)], glow_damping=0.5, seed=0)
    meps.train(agent, env, episodes=1000, use_mask=True, history=True, seed=0)
    agent.save("a.meps")
    assert "-> action=copy obs" in meps_command("rules", "a.meps")[1]
    shown = ("obs0=0", "obs1=1", "thought={obs0=0, obs1=1}")
    assert "thought={obs0=0, obs1=1} -> action=1" in meps_command("explain", "a.meps", *shown)[1]
    assert meps_command("report", "a.meps")[0] == 0
    assert "copy obs1" in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("family", ["meps", "linear"])
def test_a_chain_of_thoughts_is_explained_and_drawn_whole(family, meps_command, tmp_path):
    env = ThoughtMDP(XOR, Scratchpad(XOR))
    if family == "meps":
        agent = meps.Agent.for_env(env, io=[(1, 1)], glow_damping=0.5, seed=0)
    else:
        agent = LinearAgent.for_env(env, one_hot=True, seed=0)
    meps.train(agent, env, episodes=1000, use_mask=True, seed=0)
    agent.save("a.meps")
    whole = env.explain(agent, (0, 1), action=1, top=2)
    options = ("--action", "action=1", "--top", 2, "--picture", "a.svg")
    assert meps_command("explain", "a.meps", "obs0=0", "obs1=1", *options) == (0, f"{whole}\n", "")
    assert "action=1" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    drawn = "\n".join(text.get_text() for text in meps.plot.deliberation(agent, whole).texts)
    for step in whole.chains[0].steps[:-1]:
        assert f": {step.name}" in drawn.replace("\n", " ")
    assert "or .pdf" in meps_command("explain", "a.meps", "--picture", "a.meps")[2]
    if family == "meps":
        assert len(whole.chains[0].steps) == 3
        assert meps_command("report", "a.meps", "--observation", "obs0=0 obs1=1")[0] == 0
        assert "Likeliest thoughts to action=1" in (tmp_path / "a.html").read_text(encoding="utf-8")
