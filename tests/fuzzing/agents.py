"""Spoils saved agents. One that loads is trained, questioned, evaluated and exported."""

import contextlib
import copy
import functools
import json
from pathlib import Path

import gymnasium as gym
import numpy as np

import meps
from fuzzing.spoiling import ODD, spoil_tree
from fuzzing.verdicts import answered, strict_json
from meps.experts import Perception
from meps.storage import FormatError, container
from meps.thought import ThoughtMDP

SAMPLES = Path(__file__).parents[1] / "storage/version-1"
SAVED = sorted(SAMPLES.glob("*.meps"))
# The last two have thousands of walks from each observation, so a search among those takes long.
ASKED = [path for path in SAVED if path.stem not in ("hierarchy", "layered", "unrestricted")]
REFUSALS = (ValueError, TypeError)
sample = functools.cache(meps.load)
"""Shared, and so only to be asked."""


class Noise(gym.Env):
    """Shows random observations, in episodes of two steps."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = copy.deepcopy((observation_space, action_space))
        self.observation_space.seed(0)

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), 1.0, self.steps == 2, False, {}


def environment(agent, whole):
    """Return the task of the `whole` sample, in the wrappers that the spoilt agent remembers."""
    spaces = dict(zip(("observation_space", "action_space"), whole.env_spaces, strict=True))
    for source in reversed(whole.env_sources or ()):
        spaces |= source.spaces
    env = Noise(**spaces)
    for source in whole.env_sources or ():
        env = {"Perception": Perception, "ThoughtMDP": ThoughtMDP}[source.kind].for_agent(
            agent, env
        )
    return env


def require_sound(answer):
    if isinstance(answer, dict):
        assert all(0 <= p <= 1 + 1e-9 for p in answer.values()), answer
        assert sum(answer.values()) <= 1 + 1e-6, answer
    elif answer is not None:
        str(answer)
        if hasattr(answer, "to_dict"):
            json.dumps(answer.to_dict(), allow_nan=False)


def question(random, agent, whole, folder):
    (space := whole.env_spaces[0]).seed(random.randrange(100))
    (actions := whole.env_spaces[1]).seed(random.randrange(100))
    shown = space.sample()
    for ask in (
        agent.action_probabilities,
        agent.explain,
        agent.sufficient_clips,
        agent.counterfactual,
        functools.partial(agent.why_not, action=actions.sample()),
    ):
        require_sound(answered(ask, shown, refusals=REFUSALS))


def evaluate(random, agent, whole, folder):
    if (env := answered(environment, agent, whole)) is None:
        return
    options = {"episodes": 2, "seed": 0, "use_mask": isinstance(env, ThoughtMDP)}
    if random.random() < 0.2:
        require_sound(answered(meps.policy_table, agent, env, refusals=REFUSALS, **options))
    elif result := answered(meps.evaluate, agent, env, max_episode_steps=9, **options):
        assert np.isfinite(result.mean)


def leaves_of(agent):
    return tuple(agent.history or ())


def export(random, agent, whole, folder):
    if not hasattr(agent, "rules"):
        return
    require_sound(agent.edits)
    for each in (agent, *(answered(leaves_of, agent) or ())):
        assert all(np.isfinite(rule.h) for rule in each.rules(top=5))
    kind = random.choice(["json", "json", "py", "py", "c", "html"])
    write = {
        "json": meps.export.write_hif,
        "html": meps.export.write_report,
        "py": meps.export.write_code,
        "c": functools.partial(meps.export.write_code, language="c"),
    }[kind]
    answered(write, agent, path := folder / f"agent.{kind}", refusals=REFUSALS)
    if kind == "json" and path.exists():
        strict_json(path.read_bytes())
    if kind == "py" and path.exists():
        exec(compile(path.read_bytes(), path, "exec"), {"__name__": "policy"})


def saved_agent(random, folder, path=None):
    """The checksum is right, so the content meets the loader's own checks."""
    kind, state = container.read(path := path or random.choice(SAVED))
    part = state[random.choice(list(state))]
    spoil_tree(random, part if isinstance(part, dict) and part else state, [*ODD, np.ones(2)])
    meps.storage.write(folder / "a.meps", kind, state)
    try:
        agent = meps.load(folder / "a.meps")
    except FormatError:
        return False
    if kind == "hierarchy":
        agent.run(np.random.default_rng(0).random((30, *agent.shape)))
        assert np.isfinite(agent.predict()).all()
        return True
    is_asked = path in ASKED and sample(path).env_spaces
    use = random.choice([question, evaluate, export]) if is_asked else export
    use(random, agent, sample(path), folder)
    if kind == "hybrid":
        # While it learns, it rightly refuses all that its own task would not show or pay.
        agent.learning = True
        with contextlib.suppress(meps.WalkError):
            agent.learn_until(0.3)
        agent.learning = False
    agent.learn(1.0)
    if agent.env_spaces:
        space = agent.env_spaces[0]
        space.seed(0)
        with contextlib.suppress(meps.WalkError):
            for _ in range(5):
                agent.act(shown := space.sample())
                agent.learn(1.0)
                agent.end_episode(truncated=True)
            if kind != "meps":
                assert np.isclose(sum(agent.action_probabilities(shown).values()), 1)
    if kind == "linear":
        assert np.isfinite(agent.weights).all()
    if kind == "meps":
        if agent.history:
            agent.record_leaf()
        for each in (agent, *(agent.history or ())):
            assert all(np.isfinite(rule.h) for rule in each.rules(top=5))
    agent.save(folder / "b.meps")
    meps.load(folder / "b.meps")
    return True
