"""Computer Maintenance against a twin that works with the numbers of the paper's Table 1."""

import math
from random import Random

import numpy as np
import pytest

from frequencies import assert_drawn_from
from meps.envs import ComputerMaintenance, Scenario

SYMPTOMS, FIXES, COMPONENTS, CAUSES = range(1, 9), range(9, 13), range(13, 18), range(18, 23)
PARTS = {"blamed": COMPONENTS, "causes": CAUSES, "repaired": COMPONENTS, "fixes": FIXES}
SCENARIOS = {
    (2, 3): ({14, 15}, {18, 19}, {9}),
    (1, 3): ({13, 15}, {18, 19}, {9, 11}),
    (3, 4): ({15, 16}, {18, 19}, {9}),
    (4, 5): ({13, 16}, {18, 19}, {9}),
    (2, 6): ({14}, {21}, {9}),
    (4, 6): ({13}, {21}, {9}),
    (2, 7): ({14}, {21}, {9}),
    (4, 8): ({13}, {19}, {10}),
    (2, 4): ({17}, {20}, {12}),
    (2, 8): ({17}, {19, 20}, {10, 12}),
    (1, 8): ({13, 17}, {19}, {10, 11}),
}


def symptoms(observation):
    return tuple(np.compress(observation, SYMPTOMS).tolist())


def as_action(sets):
    parts = zip(PARTS.items(), sets, strict=True)
    return {key: np.int8([n in chosen for n in numbers]) for (key, numbers), chosen in parts}


def score(fix, causes):
    hardware, software = causes & {18, 21}, causes & {19, 20}
    if fix == 9:
        return 0.3 if hardware else -4 if software else -2
    if fix == 11:
        return 0.3 if 19 in causes else 0
    return 0.3 if {10: 19, 12: 20}[fix] in causes else -4 if hardware and not software else -2


def judge(chosen, true, excess_penalty):
    excess = sum(len(ours) > len(theirs) for ours, theirs in zip(chosen, true, strict=True))
    return (5 if chosen == true else -10) - excess_penalty * excess


def rewards(scenario, answer, t, a_max):
    components, true_causes, true_fixes = scenario
    blamed, causes, repaired, fixes = answer
    hypothesis = judge((blamed, causes), (components, true_causes), 0.5)
    plausibility = judge((repaired, fixes), (components, true_fixes), 2)
    plausibility += 1 if repaired == blamed else 0.25 if repaired < blamed else -2
    plausibility += sum(score(fix, causes) for fix in fixes) / len(true_fixes)
    solved = answer == [components, true_causes, components, true_fixes]
    shift = 15 * solved - (math.log(t - a_max + 1) / 4 if t >= a_max else 0)
    return [max(part + shift, -16) for part in (hypothesis, plausibility)], solved


def test_rewards_and_endings():
    random, env, endings = Random(0), ComputerMaintenance(a_max=3), set()
    for episode in range(800):
        observation, _ = env.reset(seed=episode)
        components, causes, fixes = scenario = SCENARIOS[symptoms(observation)]
        for t in range(7):
            answer = [
                right
                if random.random() < 0.6
                else set(random.sample(numbers, random.randint(0, 4)))
                for right, numbers in zip(
                    [components, causes, components, fixes], PARTS.values(), strict=True
                )
            ]
            following, reward, terminated, truncated, info = env.step(as_action(answer))
            parts, solved = rewards(scenario, answer, t, a_max=3)
            assert info["layer_rewards"] == pytest.approx(parts)
            assert reward == sum(info["layer_rewards"])
            assert (terminated, truncated) == (solved, t == 6 and not solved)
            assert symptoms(following) == symptoms(observation)
            if terminated or truncated:
                endings.add((terminated, truncated))
                break
    assert endings == {(True, False), (False, True)}


def test_scenarios_are_drawn_uniformly():
    env = ComputerMaintenance()
    env.reset(seed=0)
    drawn = (symptoms(env.reset()[0]) for _ in range(3000))
    assert_drawn_from(drawn, dict.fromkeys(SCENARIOS, 1 / len(SCENARIOS)))


VIRUS = Scenario(["slow performance"], ["OS"], ["malware"], ["run antivirus"])


def test_a_scenario_of_one_s_own():
    env = ComputerMaintenance(scenarios=[VIRUS])
    assert env.scenarios == (Scenario(*map(tuple, VIRUS)),)
    assert symptoms(env.reset()[0]) == (5,)
    info = env.step(as_action([{17}, {20}, {17}, {12}]))[-1]
    assert info["layer_rewards"] == pytest.approx([20, 21.3])


@pytest.mark.parametrize(
    ("scenarios", "message"),
    [
        ([], "scenario"),
        ([VIRUS[:3]], "scenario 0 has 3 parts"),
        ([VIRUS, VIRUS._replace(causes=["malwear"])], "scenario 1.*Did you mean 'malware'"),
        ([VIRUS._replace(fixes=[])], "fixes of scenario 0 are empty"),
    ],
)
def test_a_bad_scenario_is_named(scenarios, message):
    with pytest.raises(ValueError, match=message):
        ComputerMaintenance(scenarios=scenarios)
