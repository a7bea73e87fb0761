import pytest

import fuzzers


@pytest.mark.parametrize("path", fuzzers.SAVED, ids=lambda path: path.stem)
def test_sealed_nonsense_is_refused_or_harmless(path, tmp_path):
    accepted = [fuzzers.trial(fuzzers.saved_agent, seed, tmp_path, path) for seed in range(60)]
    assert sum(accepted) < 40


@pytest.mark.parametrize("fuzzer", fuzzers.FUZZERS[1:])
def test_a_spoilt_file_is_refused_or_harmless(fuzzer, tmp_path):
    assert {fuzzers.trial(fuzzer, seed, tmp_path) for seed in range(40)} == {True, False}
