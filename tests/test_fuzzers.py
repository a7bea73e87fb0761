import numpy as np
import pytest

import fuzzers
import meps
from meps.storage import FormatError, container


@pytest.mark.parametrize("path", fuzzers.SAVED, ids=lambda path: path.stem)
def test_sealed_nonsense_is_refused_or_harmless(path, tmp_path):
    accepted = [fuzzers.trial(fuzzers.saved_agent, seed, tmp_path, path) for seed in range(60)]
    assert sum(accepted) < 40


@pytest.mark.parametrize("fuzzer", fuzzers.FUZZERS[1:])
def test_a_spoilt_file_is_refused_or_harmless(fuzzer, tmp_path):
    assert {fuzzers.trial(fuzzer, seed, tmp_path) for seed in range(40)} == {True, False}


def key_of_no_dict(state):
    state["observation_space"]["keys"][0] = 0.5


def values_that_overflow(state):
    state["observation_space"]["parts"][0]["start"] = np.array([2**63 - 1, 0])


def huge_last_action(state):
    state["acted"] = np.full_like(state["acted"], -1e300)


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("linear", key_of_no_dict, "the key 0.5"),
        ("linear", values_that_overflow, "do not fit into int64"),
        ("experts", huge_last_action, "the latest step"),
    ],
)
def test_what_would_fail_later_is_refused_on_loading(name, spoil, message, tmp_path):
    kind, state = container.read(fuzzers.TESTS / f"storage/version-1/{name}.meps")
    spoil(state)
    meps.storage.write(tmp_path / "a.meps", kind, state)
    with pytest.raises(FormatError, match=message):
        meps.load(tmp_path / "a.meps")
