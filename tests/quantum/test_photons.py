import itertools
import math

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
import quantum_twins as twins
from frequencies import assert_drawn_from
from quantum_twins import distance

SPLITTER = mq.Mesh([(np.pi / 4, 0)])
CASES = [
    ((1, 1, 1, 0), 0, 1),
    ((0, 2, 1, 2), 0, 1),
    ((1, 0, 1, 1), 0.3, 1),
    ((1, 1, 0, 1), 0, 0.6),
    ((1, 1, 1), 0, 0),
    ((2, 0, 1), 0.2, 0.7),
    ((2, 2), 0.1, 0.5),
    ((1, 1), 1, 1),
    ((3,), 0.4, 1),
]
"""Inputs, loss and overlap."""


def unitary(modes, seed=0):
    return scipy.stats.unitary_group.rvs(modes, random_state=seed) if modes > 1 else np.eye(1)


def drawn(walk, shots=20_000):
    return map(tuple, walk.sample(shots, seed=0).tolist())


@pytest.mark.parametrize("size", range(9))
def test_permanents_agree_with_the_sum_over_permutations(size, instruction_set):
    real, imag = np.random.default_rng(size).normal(size=(2, size, size))
    for matrix in (real, real + 1j * imag):
        assert mq.permanent(matrix) == pytest.approx(twins.permanent(matrix.tolist()), rel=1e-11)


@pytest.mark.parametrize("size", [13, 14, 15, 16, 17, 18, 21])
def test_large_permanents_agree_with_closed_forms(size, instruction_set):
    derangements = sum(
        (-1) ** k * math.factorial(size) // math.factorial(k) for k in range(size + 1)
    )
    rows, columns = np.exp(1j * np.random.default_rng(size).normal(size=(2, size)))
    matrix = 1 - np.eye(size)
    assert mq.permanent(matrix) == pytest.approx(derangements, rel=1e-11)
    expected = derangements * rows.prod() * columns.prod()
    assert mq.permanent(matrix * np.outer(rows, columns)) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("modes", [2, 3, 6, 7])
def test_a_mesh_is_the_product_of_its_cells(modes):
    mesh = mq.Mesh.random(modes, seed=0)
    assert_allclose(mesh.unitary, twins.mesh_unitary(modes, mesh.parameters), atol=1e-14)


@pytest.mark.parametrize("backend", ["native", "strawberryfields"])
@pytest.mark.parametrize("overlap", [1, 0.9, 0.5, 0])
def test_hong_ou_mandel(overlap, backend):
    apart = (1 - overlap**2) / 2
    expected = {(2, 0): (1 - apart) / 2, (1, 1): apart, (0, 2): (1 - apart) / 2}
    found = mq.PhotonWalk(SPLITTER, [1, 1], overlap=overlap, backend=backend).distribution()
    assert found == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("inputs", "loss", "overlap"), CASES)
def test_everything_agrees_with_explicit_internal_states(inputs, loss, overlap):
    matrix = unitary(len(inputs))
    expected = twins.photon_distribution(matrix, inputs, loss, overlap)
    walk = mq.PhotonWalk(matrix, inputs, loss=loss, overlap=overlap)
    assert distance(walk.distribution(), expected) < 1e-12
    assert {pattern: walk.probability(pattern) for pattern in expected} == pytest.approx(
        expected, abs=1e-12
    )
    assert_drawn_from(drawn(walk), expected)


@pytest.mark.parametrize(("inputs", "loss", "overlap"), [*CASES, ((1, 1, 2, 1, 0, 2), 0, 1)])
def test_the_kernels_that_need_no_list_agree_with_the_list(inputs, loss, overlap, monkeypatch):
    def walk(**herald):
        return mq.PhotonWalk(unitary(len(inputs)), inputs, loss=loss, overlap=overlap, **herald)

    whole, herald = walk().distribution(), {0: int(loss < 1)}
    fired = sum(p for pattern, p in whole.items() if pattern[0] == herald[0])
    given = {pattern: p / fired for pattern, p in whole.items() if pattern[0] == herald[0]}
    assert walk(herald=herald).distribution() == pytest.approx(given, abs=1e-12)
    assert_drawn_from(drawn(walk(herald=herald)), given)

    monkeypatch.delattr(meps._core.Photons, "distribution")
    monkeypatch.setattr(mq.PhotonWalk, "_lists_sooner", lambda *_: False)
    plain, heralded = walk(), walk(herald=herald)
    assert heralded.herald_probability() == pytest.approx(fired, abs=1e-12)
    for pattern, probability in itertools.islice(whole.items(), 100):
        assert plain.probability(pattern) == pytest.approx(probability, abs=1e-12)
        assert heralded.probability(pattern) == pytest.approx(given.get(pattern, 0), abs=1e-12)
    assert_drawn_from(drawn(plain), whole)
    assert_drawn_from(drawn(heralded), given)


def test_patterns_come_in_the_stated_order():
    found = mq.PhotonWalk(unitary(3), [1, 2, 0], loss=0.5).patterns().tolist()
    every = (list(p) for p in itertools.product(range(4), repeat=3) if sum(p) <= 3)
    assert found == sorted(every, key=lambda pattern: (-sum(pattern), pattern[::-1]))


def test_six_photons_in_24_modes():
    walk = mq.PhotonWalk(unitary(24), [1] * 6 + [0] * 18)
    probabilities, patterns = walk.probabilities(), walk.patterns()
    assert (patterns.shape, probabilities.sum()) == ((475_020, 24), pytest.approx(1))
    for i in range(0, len(patterns), 9973):
        assert walk.probability(patterns[i]) == pytest.approx(probabilities[i], rel=1e-9)


def test_many_photons_in_two_modes_keep_their_digits():
    found = mq.PhotonWalk(SPLITTER, [16, 16]).probabilities()
    even = [math.comb(2 * k, k) * math.comb(32 - 2 * k, 16 - k) / 4**16 for k in range(17)]
    assert_allclose(found[::2], even, atol=1e-12)
    assert found[1::2].max() < 1e-12
    assert mq.PhotonWalk(SPLITTER, [16, 16], loss=0.1, overlap=0.8).sample(5).sum() <= 160


def test_samples_reach_where_no_list_does():
    matrix, inputs = unitary(60), [1] * 12 + [0] * 48
    walk = mq.PhotonWalk(matrix, inputs)
    samples = walk.sample(1500, seed=0)
    counts = {
        n: mq.PhotonWalk(matrix, inputs, herald={5: n}).herald_probability() for n in range(13)
    }
    assert_drawn_from(samples[:, 5].tolist(), counts)
    assert (samples.sum(axis=1) == 12).all()
    assert (walk.sample(9, seed=0) == samples[:9]).all()
    assert (walk.sample(9, seed=1) != samples[:9]).any()


def test_permanents_of_lopsided_matrices_keep_their_digits():
    scales = np.logspace(0, -6, 12)
    for matrix, expected in [
        (np.triu(np.ones((22, 22))), 1),
        (np.array([[1e10, 1e10], [1e-10, 1e-10]]), 2),
        (np.ones((12, 1)) * scales, math.factorial(12) * scales.prod()),
    ]:
        for each in (matrix, matrix.T):
            assert mq.permanent(each) == pytest.approx(expected, rel=1e-9, abs=0)


def test_one_lossy_pattern_of_many_photons():
    inputs = [1] * 16 + [0] * 8
    walk = mq.PhotonWalk(np.eye(24), inputs, loss=0.1)
    assert walk.probability([0, 0, *inputs[2:]]) == pytest.approx(0.1**2 * 0.9**14)


def test_no_photons():
    walk = mq.PhotonWalk(SPLITTER, [0, 0], loss=0.5)
    assert (walk.distribution(), walk.probability([0, 0])) == ({(0, 0): 1}, 1)
    assert walk.sample(2).tolist() == [[0, 0]] * 2


def crowd(photons, modes=60, **options):
    return mq.PhotonWalk(np.eye(modes), [1] * photons + [0] * (modes - photons), **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mq.PhotonWalk([[0.707, 0.707], [0.707, -0.707]], [1, 1]), "not unitary.*0.0003"),
        (lambda: mq.PhotonWalk(np.eye(3)[:2], [1, 1]), r"shape \(2, 3\)"),
        (lambda: mq.PhotonWalk([[1, 0], [0]], [1, 1]), "array of numbers"),
        (lambda: mq.PhotonWalk([[np.nan]], [1]), "finite"),
        (lambda: mq.PhotonWalk(SPLITTER, [1]), "each of the 2 modes"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, -1]), "at least 0"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 0.5]), "integer"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 40]), "41 photons; the limit is 32"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 1], loss=1.01), "loss is 1.01.*from 0 to 1"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 1], loss=-0.1), "from 0 to 1"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 1], overlap=math.nan), "overlap is nan"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 1], herald={2: 1}), "at most 1"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 1], herald={0: 3}), "never fires"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 1], herald={0: 1}).distribution(), "never fires"),
        (lambda: mq.PhotonWalk(SPLITTER, [1, 1], herald={0: 1}).sample(1), "never fires"),
        (lambda: crowd(12, herald={50: 1}).sample(1), "never fires"),
        (lambda: crowd(12).probabilities(), f"{math.comb(71, 12):,} patterns.*sample"),
        (lambda: crowd(5).distribution(), "too many for a dict"),
        (lambda: crowd(32).sample(1000), "multiplications"),
        (lambda: crowd(30, loss=0.1).probability([1] * 25 + [0] * 35), "multiplications"),
        (lambda: crowd(3, 30, backend="strawberryfields"), r'4\^30.*backend="native"'),
        (lambda: crowd(3, 30).program(), "blackbird"),
        (lambda: crowd(3, 6, loss=0.5).program(), r"with loss as 4\^12"),
        (lambda: crowd(2, 2, overlap=0.5).blackbird(), "indistinguishable"),
        (lambda: mq.Mesh([(1, 2), (3, 4)]), r"shape \(2, 2\)"),
        (lambda: mq.Mesh.random(10**6), "at most 1024"),
        (lambda: mq.permanent(np.ones((37, 37))), "limit is 36"),
        (lambda: mq.permanent(5), "square"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
