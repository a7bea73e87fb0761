"""Spoils the observations, actions and masks with which a sound agent is asked."""

import copy
import re

import numpy as np

from fuzzing.agents import ASKED, REFUSALS, require_sound, sample
from fuzzing.spoiling import ODD, ODD_TEXT, spoil_tree, spoilt_bytes
from fuzzing.verdicts import answered, command, strict_json
from meps._cases.spaces import CaseSpace
from meps._encoding import spaces

ODD_VALUES = [
    *ODD,
    *(np.nan, np.inf, 1e308, 10**400, 1j, b"x", "", "\ud800", (), set(), {1}, {"x"}, {"x": 0}),
    *(np.array(0), np.array([]), np.array(["x"]), np.array([None]), np.ones((2, 2)), [[0], [0, 1]]),
]


def words_for(random, space, name):
    """Return a value of the space as the commands take it."""
    if isinstance(space, CaseSpace):
        return [random.choice(column.clips) for column in space.columns]
    flat = answered(spaces.unbinned, space, name, refusals=REFUSALS)
    return [
        f"{factor.name}={random.choice(factor.labels) if factor.cuts is None else 0.5}"
        for factor in (flat.factors if flat else ())
    ]


def printed_words(random, agent):
    """Return an observation and an action, in the words that the agent prints or takes."""
    rules = list(agent.rules(top=10)) if hasattr(agent, "rules") else []
    if rules and (not agent.env_spaces or random.random() < 0.3):
        rule = random.choice(rules)
        return sorted(rule.tail), sorted(rule.head)
    observed, acted = agent.env_spaces
    return words_for(random, observed, "obs"), words_for(random, acted, "action")


def spoilt_words(random, words):
    words = words or [""]
    word = words[at := random.randrange(len(words))]
    name, _, value = word.partition("=")
    odd = random.choice(ODD_TEXT).decode(errors="surrogateescape")
    damaged = spoilt_bytes(random, word.encode() or b" ").decode(errors="surrogateescape")
    instead = [[], [word, word], [value], [damaged], [f"{name}={odd}"], [word, f"{name}={odd}"]]
    words = [*words[:at], *random.choice([*instead, instead[4]]), *words[at + 1 :]]
    return [", ".join(words)] if random.random() < 0.1 else words


def command_words(random, folder):
    """As `meps explain` and `meps why` read them."""
    path = random.choice(ASKED)
    shown, action = printed_words(random, sample(path))
    if random.random() < 0.6:
        shown, action = spoilt_words(random, shown), random.choice([[], action])
    else:
        action = spoilt_words(random, action)
    name, option = random.choice([("explain", "--action"), ("why", "--not")])
    as_json = random.choice([[], ["--json"]])
    printed = command(name, path, *as_json, *(f"{option}={word}" for word in action), "--", *shown)
    if printed and as_json:
        strict_json(printed)
    elif printed:
        assert not re.search(r"[\0\r\u202e]", printed), printed
    return printed is not None


def as_lists(value):
    if isinstance(value, dict):
        return {key: as_lists(part) for key, part in value.items()}
    return list(map(as_lists, value)) if isinstance(value, tuple) else np.asarray(value).tolist()


def arguments(random, folder):
    """As the methods of an agent read them."""
    agent = sample(random.choice(ASKED))
    shown, action = printed_words(random, agent)
    given = {"observation": set(shown), "action": set(action), "mask": None}
    words = {"observation": shown, "action": action, "mask": action}
    for name, space in zip(("observation", "action"), agent.env_spaces or (), strict=False):
        space.seed(random.randrange(100))
        given[name] = space.sample()
    name = random.choice(list(given))
    if random.random() < 0.4:
        form = random.choice([set, list, tuple, ", ".join, " + ".join, as_dict])
        given[name] = form(random.choice([words[name], spoilt_words(random, words[name])]))
    else:
        if name == "mask":
            size = getattr(agent.env_spaces and agent.env_spaces[1], "n", 2)
            given[name] = np.ones(size, np.int8)
        part = [random.choice([as_lists, copy.deepcopy])(given[name])]
        spoil_tree(random, part, ODD_VALUES)
        given[name] = part[0] if part else None
    asks = ["explain", "why_not", "counterfactual"]
    if name != "action":
        asks += ["act", "action_probabilities", "sufficient_clips"]
    ask = random.choice(asks)
    if ask != "why_not" and name != "action":
        del given["action"]
    if given["mask"] is None:
        del given["mask"]
    method = getattr(agent.copy() if ask == "act" else agent, ask)
    answer = answered(method, given.pop("observation"), refusals=REFUSALS, **given)
    if ask != "act":
        require_sound(answer)
    return answer is not None


def as_dict(words):
    return dict(word.partition("=")[::2] for word in words)
