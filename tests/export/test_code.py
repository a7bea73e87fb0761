"""Exported Python and C act as the agent does, and users' names stay text in them."""

import csv
import ctypes
import itertools
import math
import runpy
import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import meps
from short_policies import by_hand, cases, triage
from value_agents import trained

PLANTS = Path(__file__).parents[2] / "examples" / "houseplants.csv"
HOSTILE = ['x"); */ raise SystemExit #', "float", "a\nimport os ??/", "é\\", "coding: utf-16", "/*"]


@pytest.fixture
def written(tmp_path):
    numbers = itertools.count()

    def write(agent):
        stem = tmp_path / f"policy{next(numbers)}"
        python, source, library = (stem.with_suffix(each) for each in (".py", ".c", ".so"))
        meps.export.write_code(agent, python)
        meps.export.write_code(agent, source, language="c")
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", library], check=True)
        return runpy.run_path(str(python)), ctypes.CDLL(str(library))

    return write


def doubles(values):
    return (ctypes.c_double * len(values))(*values)


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("names", [None, HOSTILE[:3], HOSTILE[3:], ["a b", "a_b", "A-B"]])
def test_a_short_policy(written, names, is_edited):
    short = triage(names, meps.Labelled(HOSTILE[:3]))
    if is_edited:
        pain = (names or "  ")[1].strip() or "pain"
        short.forbid({f"{pain}<=5"}, HOSTILE[0])
        short.pin({f"{pain}=[5, 6]"}, HOSTILE[0])
        short.forbid({f"{pain}=1"}, HOSTILE[1])
    python, c = written(short)
    for case in cases(200):
        numbers = doubles([case["fever"], case["pain"], case["skin"]])
        assert python["act"](case) == c.act(numbers) == short.act(case)


def test_a_float32_at_the_threshold_goes_the_agent_s_way(written):
    observed = gym.spaces.Box(-np.inf, np.inf, (2, 1), np.float32)
    short = by_hand(
        observed, gym.spaces.Discrete(2, start=5), [([(1, 0.7, math.inf)], (1,)), ([], (0,))]
    )
    python, _ = written(short)
    for value, action in [(0.7, 5), (0.70000005, 6), (np.inf, 6)]:
        observation = np.array([[0], [value]], np.float32)
        assert python["act"](observation) == short.act(observation) == action


def test_masks(written):
    short = triage()
    short.remember_training(None, use_mask=True)
    python, c = written(short)
    for case, mask in itertools.product(cases(30), list(itertools.product([0, 1], repeat=3))[1:]):
        numbers = doubles([case["fever"], case["pain"], case["skin"]])
        assert (
            python["act"](case, mask) == c.act(numbers, bytes(mask)) == short.act(case, mask=mask)
        )


def test_an_action_of_several_numbers(written):
    acted = gym.spaces.Box(-1, 1, (4,), np.float32)
    env = meps._encoding.spaces.carrier(gym.spaces.Discrete(3), acted)
    parts = meps._additive.agent.parts_of(meps.ValueAgent.for_env(env)).design.heads.parts
    lines = [([(0, 1, 1)], tuple(p[1] for p in parts)), ([], tuple(p[-2] for p in parts))]
    short = by_hand(env.observation_space, acted, lines)
    python, c = written(short)
    for observation in range(3):
        c.act(doubles([observation]), action := doubles([0] * 4))
        assert python["act"](observation) == list(action) == short.act(observation).tolist()


def messy_table():
    rng, rows = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            HOSTILE[0]: rng.choice([*HOSTILE[1:], "plain", None], rows),
            "level": rng.choice([1, 2, 3, np.nan], rows),
            "size": [("tiny" if x < -1.5 else round(x, 2)) for x in rng.normal(size=rows)],
        }
    )
    is_large = [x == "tiny" or x > 0.5 for x in frame["size"]]
    is_marked = (frame[HOSTILE[0]] != "plain") & frame[HOSTILE[0]].notna()
    score = 1 * frame["level"].isna() + 1 * (frame["level"] >= 2) + is_large + 2 * is_marked
    return frame.assign(kind=[HOSTILE[each].replace("\n", " ") for each in score])


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.filterwarnings("ignore::meps.tables.TableWarning")
def test_a_table_s_rules(written, is_edited):
    frame = messy_table()
    agent = meps.tables.fit(frame, max_rules=12).agent
    if is_edited:
        agent.forbid({"level missing"}, agent.classes[0])
        agent.pin({"size=tiny", "level=1"}, agent.classes[1])
    python, c = written(agent)
    c.act.restype = ctypes.c_char_p
    kinds = [ctypes.c_char_p, ctypes.c_double, ctypes.c_double, ctypes.c_char_p]
    case_type = type(
        "Case", (ctypes.Structure,), {"_fields_": list(zip("abcd", kinds, strict=True))}
    )
    for case in [*frame.head(150).to_dict("records"), {HOSTILE[0]: "new", "level": 7, "size": 9}]:
        expected = agent.action_probabilities(case)
        found = python["probabilities"](case)
        assert [found[agent.classes[at]] for at in expected] == pytest.approx([*expected.values()])
        word, level, size = (case[name] for name in frame.columns[:3])
        word = " ".join(word.split()).encode() if isinstance(word, str) else None
        cells = case_type(word, level, *((math.nan, b"tiny") if size == "tiny" else (size, None)))
        best = agent.classes[max(expected, key=expected.get)]
        assert python["act"](case) == c.act(ctypes.byref(cells)).decode() == best


def test_a_table_s_code_reads_rows_as_text_and_refuses_what_it_cannot_read(written):
    agent = meps.tables.fit(PLANTS, target="diagnosis", ignore=["plant"], max_rules=8).agent
    act = written(agent)[0]["act"]
    with PLANTS.open(encoding="utf-8") as file:
        for case in csv.DictReader(file):
            expected = agent.action_probabilities(case)
            assert act(case) == agent.classes[max(expected, key=expected.get)]
    for case, message in [({"sol": "wet"}, "unknown columns"), ({"sun_hours": "lots"}, "lots")]:
        with pytest.raises(ValueError, match=message):
            act(case)


def test_the_command_names_its_formats_and_overwrites_no_other_code(meps_command):
    triage().save("t.meps")
    trained("CartPole-v1").save("v.meps")
    for _ in range(2):
        assert meps_command("export", "t.meps", "--out", "p.py")[:2] == (0, "Wrote p.py.\n")
    assert meps_command("export", "t.meps", "--format", "c")[1] == "Wrote t.c.\n"
    Path("mine.py").write_text("x = 1\n")
    for arguments, message in [
        (("t.meps", "--out", "mine.py"), "would overwrite"),
        (("t.meps", "--format", "rust"), "Choose from 'hif', 'python', 'c'"),
        (("t.meps", "--format", "c", "--out", "q.py"), "would pass for a .py file"),
        (("t.meps", "--format", "c", "--top", 2), "--top is for HIF"),
        (("v.meps", "--format", "python"), "--rules N"),
    ]:
        status, _, errors = meps_command("export", *arguments)
        assert status == 1
        assert message in errors
    assert sorted(map(str, Path().iterdir())) == ["mine.py", "p.py", "t.c", "t.meps", "v.meps"]
