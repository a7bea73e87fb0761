import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import meps
import series_twin
from meps.experts import Hierarchy, Layer, Monitor, surprise


def sine(steps, seed=0, *, period=50, noise=0.05):
    wave = np.sin(2 * np.pi * np.arange(steps) / period)
    return wave + noise * np.random.default_rng(seed).standard_normal(steps)


def eventful(seed, channels):
    """With a spike, a drift, channels that part, error codes, and short and long gaps."""
    series = np.column_stack([10**c * sine(600, seed + c, noise=0.02) for c in range(channels)])
    series[340:350, -1] *= -1
    series[230, 0] += 0.7
    series[520:, 0] += np.linspace(0, 3, 80)
    series[np.random.default_rng(seed).random(series.shape) < 0.03] = np.nan
    series[150:170, 0] = np.nan
    series[[60, 240, 241, 400], -1] = -9999
    series[560:570, -1] *= 1000
    return series


def first_alarm(series, start):
    return next(alarm for alarm in Monitor().run(series).alarms if alarm.step >= start)


@pytest.mark.parametrize("channels", [1, 2])
def test_scores_are_those_of_the_twin(channels):
    series = eventful(channels, channels)
    expected = series_twin.scores(series)
    assert_allclose(surprise(series), expected, atol=1e-9)
    assert (expected >= 0.5).sum() >= 2


@pytest.mark.parametrize("code", [-9999, 65535, 3.4e38])
def test_an_error_code_is_an_alarm_that_hides_no_later_fault(code):
    clean = sine(2000)
    clean[1500] += 1.5
    clean[[50, 400, *range(900, 930)]] = np.nan
    trace, expected = Monitor().run(np.nan_to_num(clean, nan=code)), Monitor().run(clean)
    assert [each.step for each in trace.alarms if each.observed == code] == []
    assert 1500 in [each.step for each in trace.alarms]
    assert_array_equal(trace.forecasts, expected.forecasts)
    clean[50] = 0
    trace = Monitor().run(np.nan_to_num(clean, nan=code))
    assert [each.step for each in trace.alarms if each.observed == code] == [400]


def test_a_far_level_that_lasts_is_reported_once_and_is_learned():
    series = np.r_[sine(1000), 500 + sine(300)]
    trace = Monitor().run(series)
    assert [a.step for a in trace.alarms if a.step >= 1000 and a.cause == "level"] == [1000]
    assert_allclose(trace.forecasts[-100:], 500, atol=3)


@pytest.mark.parametrize("ahead", [1, 9])
def test_forecasts_are_those_of_the_twin(ahead):
    series, monitor = sine(900, noise=0.2) * np.linspace(1, 3, 900), Monitor()
    made = [(monitor.step(value), monitor.forecast(ahead)[-1])[1] for value in series]
    assert_allclose(made, series_twin.forecasts(series, ahead), atol=1e-9)


def test_a_stream_gives_the_same_however_it_is_cut_or_copied():
    series = eventful(0, 2)
    whole, monitor = Monitor().run(series), Monitor()
    scores = list(monitor.run(series[:250]).scores)
    copy.deepcopy(monitor).run(series)
    monitor.forecast(200)
    monitor = pickle.loads(pickle.dumps(monitor))
    scores += map(monitor.step, series[250:])
    assert scores == whole.scores.tolist() == surprise(series, seed=5).tolist()
    assert monitor.alarms == whole.alarms
    assert_array_equal(monitor.forecast(64), whole.ahead)
    assert_array_equal(surprise(series[:400]), whole.scores[:400])
    assert {a.step for a in whole.alarms} == set(np.flatnonzero(whole.scores >= 0.5))


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e90, 0), (-3, 1e6)])
def test_units_do_not_matter(scale, offset):
    series = eventful(0, 1)
    assert_allclose(surprise(scale * series + offset), surprise(series), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_forecasts_halve_the_error_of_the_last_value(seed):
    series, monitor = sine(2200, seed, period=25), Monitor()
    errors = (monitor.run(series[:2000]).forecasts - series[:2000])[1000:]
    assert np.abs(errors).mean() < 0.5 * np.abs(np.diff(series)).mean()
    assert np.abs(monitor.forecast(200) - series[2000:]).mean() < 0.1


def test_forecasts_follow_a_trend_and_lose_little_on_a_random_walk():
    assert_allclose(Monitor().run(np.arange(500)).ahead[:32], np.arange(500, 532), atol=0.5)
    walk = np.random.default_rng(0).standard_normal(3000).cumsum()
    assert (Monitor().run(walk).forecasts - walk)[1:].std() < 1.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("gaps", [0, 0.05])
def test_a_stuck_sensor_raises_an_alarm(seed, gaps):
    series = sine(1700, seed)
    series[1500:] = series[1499]
    series[np.random.default_rng(seed + 9).random(1700) < gaps] = np.nan
    scores = surprise(series)
    assert scores[1500:1564].max() > max(0.8, scores[500:1500].max())


def test_an_alarm_says_what_was_expected_after_which_sequence():
    series = np.tile([10.0, 20, 30, 40], 100)
    series[302] = 10
    (alarm,) = Monitor().run(series).alarms
    assert (alarm.step, alarm.after, alarm.expected, alarm.observed) == (302, (10, 20), 30, 10)
    assert str(alarm).endswith("10 and 20, expected a value of 30, but 10 came: a new sequence.")
    series[301:303] = np.nan, 44
    assert first_alarm(series, 0).explanation == "Expected a value of 40, but 44 came: a new level."
    assert "of 1000000040, but 1000000044 came" in first_alarm(series + 1e9, 0).explanation


def test_channels_that_part_raise_an_alarm():
    noise = np.random.default_rng(0).integers(2, size=900).astype(float)
    frame = pd.DataFrame({"valve": noise, "flow": 5 * noise})
    frame.loc[800, "flow"] = 5 - frame.loc[800, "flow"]
    alarm = next(a for a in Monitor().run(frame).alarms if a.step == 800)
    assert (alarm.cause, alarm.observed) == ("combination", frame.loc[800, alarm.channel])
    assert alarm.expected != alarm.observed
    assert surprise(frame["flow"])[800] < 0.5


def test_gaps_score_nothing_and_are_bridged():
    series = sine(1500, noise=0)
    gapped = np.where(np.arange(1500) % 500 > 470, np.nan, series)
    trace = Monitor().run(gapped)
    assert not trace.scores[np.isnan(gapped)].any()
    assert_allclose(trace.forecasts[-29:], series[-29:], atol=0.2)
    listed = [None if np.isnan(value) else value for value in gapped]
    for form in (
        listed,
        iter(listed),
        pd.Series(listed, dtype="Float64"),
        np.ma.masked_invalid(gapped),
    ):
        assert_array_equal(surprise(form), trace.scores)


def test_named_channels_may_come_in_any_order():
    monitor = Monitor()
    monitor.run({"a": [1] * 5, "b": [9] * 5})
    monitor.step({"b": 9, "a": 1})
    monitor.step(pd.Series({"b": 9, "a": None}))
    assert monitor.forecast().tolist() == [[1, 9]]
    for wrong in ({"a": 1, "c": 2}, 1, [1, 2, 3], [1, np.inf]):
        with pytest.raises(ValueError, match=r"watches the channels|holds inf"):
            monitor.step(wrong)
    assert monitor.steps == 7


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ([], "has 0 values"),
        ([1, 9], "has 2 values"),
        ([np.nan] * 300, "has 0"),
        ([0.1] * 900, "is constant"),
        ([0] * 900, "is constant"),
    ],
)
def test_a_series_that_cannot_surprise_says_so(series, message):
    with pytest.warns(UserWarning, match=message):
        assert surprise(series).tolist() == [0] * len(series)
    assert not Monitor().run(series).alarms


def test_rounding_a_steady_trend_and_a_gap_raise_no_alarm():
    cycle = np.tile([0.1, 0.7, 0.3, 0.9], 400)
    cycle[[500, 901, 902]] = np.nan
    assert surprise(cycle).max() < 0.5
    assert surprise(1e6 + 0.1 * np.arange(1500)).max() < 0.5


@pytest.mark.parametrize(
    ("series", "error", "message"),
    [
        ([1, 2, "x"], TypeError, "'x' at position 2"),
        ("log.csv", TypeError, "no real number"),
        ([1j, 2], TypeError, "no real number"),
        (pd.DataFrame({"when": pd.date_range("2020", periods=2)}), TypeError, "'when' holds times"),
        ([1, np.inf], ValueError, "inf at step 1"),
        ([1, 10**400], ValueError, "magnitudes of at most"),
        ([[1, 2], [3]], ValueError, "ragged"),
        ({"a": [1], "b": [1, 2]}, ValueError, "one length"),
        (np.zeros((4, 2, 2)), ValueError, r"shape \(4, 2, 2\)"),
        (3.0, ValueError, r"shape \(\)"),
    ],
)
def test_bad_series_are_refused(series, error, message):
    with pytest.raises(error, match=message):
        surprise(series)


def test_memory_is_bounded_and_an_outlier_is_forgotten():
    random, monitor, sizes = np.random.default_rng(0), Monitor(), []
    for part in range(4):
        series = random.standard_normal(10_500)
        series[0] = 1e9 if part == 0 else 0
        trace = monitor.run(series)
        sizes.append(len(pickle.dumps(monitor)))
    assert sizes[3] < 1.05 * sizes[2] < 1e6
    assert abs(trace.clusters[0][0]).max() < 10
    assert monitor.step(10) > 0.9


def test_the_drawing_shows_alarms_forecasts_and_clusters():
    trace = Monitor().run(pd.DataFrame(eventful(0, 2), columns=["$a$", "b"]))
    ax = meps.plot.series(trace, channel="$a$", last=400, ax=Figure().subplots())
    drawn = {each.get_label(): each for each in (*ax.lines, *ax.collections)}
    alarms = [a.step for a in trace.alarms if a.channel == "$a$" and a.step >= 200]
    assert drawn["Alarm"].get_xdata().tolist() == alarms != []
    assert_array_equal(drawn["Forecast from the end"].get_ydata(), trace.ahead[:, 0])
    levels = [segment[0, 1] for segment in drawn["Clusters"].get_segments()]
    assert levels == sorted(trace.clusters[0][0])
    with pytest.raises(ValueError, match="channel"):
        meps.plot.series(trace, channel="c")


@pytest.mark.parametrize("shape", [(), (1,)])
def test_clusters_of_scalars_show_their_values_in_order(shape):
    model = Hierarchy(shape, Layer(3, centres=np.reshape([20.01, -1, 20], (3, *shape))), seed=0)
    ax = meps.plot.centres(model, ax=Figure().subplots())
    assert [text.get_text() for text in ax.texts] == ["-1", "1", "20", "2", "20.01", "0"]
