"""The libraries load on first use, and the native backends need none of them."""

import subprocess
import sys

SCRIPT = """
import sys
import gymnasium as gym, meps, meps_quantum as mq

env = gym.make("meps/InvasionGame-v0", values=2, distractors=0)
agents = [mq.HamiltonianAgent.for_env(env, io=[(2, 1)]), mq.PhotonicAgent.for_env(env)]
for agent in agents:
    meps.train(agent, env, steps=50)
assert not {"qutip", "strawberryfields", "scipy", "matplotlib", "pandas"} & sys.modules.keys()

sys.modules.update(qutip=None, strawberryfields=None)
for agent, backend in zip(agents, ["qutip", "strawberryfields"]):
    try:
        agent.replace(backend=backend).act((0, 1))
    except ModuleNotFoundError as error:
        print(error)
"""


def test_without_the_extra_the_message_says_what_to_install():
    lines = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).splitlines()
    for line, library in zip(lines, ["qutip", "strawberryfields"], strict=True):
        assert f"needs {library}" in line
        assert line.endswith('pip install ".[quantum]"')
