"""Ctrl-C reaches runs that would otherwise last for hours. benchmarks/scale.py times it."""

import signal
import subprocess
import sys

import pytest

SCRIPT = """
import signal, gymnasium as gym, joblib, meps, meps_quantum as mq, numpy as np
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)

env = gym.make("meps/InvasionGame-v0", distractors=14)
agent = meps.Agent.for_env(env, io=[(5, 1)])
crowd = meps.Memory(
    [meps.SomeOf("x", range(200)), ["exit"]],
    io=[(2, 2)], walk="free", couple_out="all", exclusive=True,
)
wanderer = meps.Agent(crowd, walk_limit=10**7)
wide = meps.Memory([meps.SomeOf("x", range(30)), ["exit"]], io=[(1, 1)], walk="free")
mesh = mq.Mesh.random(40)
eyes = meps.experts.Hierarchy(100, meps.experts.Layer(5000, field=50, period=1))
noise = np.random.default_rng(0).random((100_000, 100), np.float32)
lake = gym.make("FrozenLake-v1")
lake = meps.thought.ThoughtMDP(lake, meps.thought.Transformer(lake, 2))
signal.setitimer(signal.ITIMER_REAL, 0.2)
try:
    {call}
except KeyboardInterrupt:
    print("stopped", agent.act(env.reset()[0]), wanderer.last_path)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="needs POSIX signals")
@pytest.mark.parametrize(
    "call",
    [
        "meps.train(agent, env, steps=10**8)",
        "meps.train_ensemble(agent, env, size=4, steps=10**9, window=10**9, threads=2)",
        "wanderer.act(crowd.clips[:60])",
        "eyes.run(noise, threads=2)",
        "meps.train(meps.thought.LinearAgent.for_env(lake), lake, episodes=10**8)",
        "mq.permanent([[1j] * 36] * 36)",
        "mq.PhotonWalk(mesh, [1, 0] * 20).sample(10_000)",
        "mq.PhotonWalk(mesh, [1] * 24 + [0] * 16, herald={0: 1}).herald_probability()",
        "mq.Hamiltonian(wide, wide.clips[:4]).evolve(10_000)",
    ],
)
def test_ctrl_c_stops_the_core_and_the_agent_lives_on(call):
    command = [sys.executable, "-c", SCRIPT.format(call=call)]
    output = subprocess.check_output(command, text=True, timeout=60)
    assert output in ("stopped 0 ()\n", "stopped 1 ()\n")
