import math

import numpy as np
import pytest

from meps import experiments

EXPERIMENTS = experiments.find(
    "invasion", "deceptive", "maintenance", "gridworld", "plain-invasion"
)
VARIANTS = [(name, variant) for name, each in EXPERIMENTS.items() for variant in each.variants]
VARIANTS.remove(("deceptive", "1-body-baseline"))


@pytest.mark.parametrize(("name", "variant"), VARIANTS)
def test_200_agents_meet_every_reference_figure(name, variant):
    comparisons = EXPERIMENTS[name].run(variant, size=200).comparisons
    deviations = [each.deviation for each in comparisons if each.reference is not None]
    assert max(map(abs, deviations)) < 4


def test_the_baseline_lifts_the_one_body_agent():
    rewards = EXPERIMENTS["deceptive"].run("1-body-baseline", size=200).curves["reward"]
    assert rewards[:, -10:].mean() > -5


def test_a_deviation_combines_the_errors_of_both_sides():
    comparison = experiments.Comparison("", np.array([1.0, 7.0]), reference=14, reference_error=4)
    assert math.isclose(comparison.error, 3)
    assert math.isclose(comparison.deviation, -2)
