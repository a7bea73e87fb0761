"""The library really runs, agrees with the kernels, and reads what is exported."""

import concurrent.futures
import subprocess
import sys

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

import meps
import meps_quantum as mq
from frequencies import assert_drawn_from
from meps_quantum import strawberry_fields
from quantum_twins import distance, game, percepts

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trained():
    agent = mq.PhotonicAgent.for_env(game(2, 0), seed=0)
    meps.train(agent, game(2, 0), steps=3000, seed=0)
    return agent


def run(program, photons):
    engine = strawberry_fields().Engine("fock", backend_options={"cutoff_dim": photons + 1})
    return engine.run(program, compile_options={"warn_connected": False})


@pytest.mark.parametrize(("loss", "overlap"), [(0, 1), (0.5, 1), (0.2, 0.9)])
def test_it_agrees_on_a_trained_mesh(trained, loss, overlap):
    native = trained.replace(loss=loss, overlap=overlap)
    library = native.replace(backend="strawberryfields")
    for percept in percepts(game(2, 0)):
        assert_allclose(
            library.walk(percept).probabilities(), native.walk(percept).probabilities(), atol=1e-10
        )
        assert library.acceptance(percept) == pytest.approx(native.acceptance(percept), abs=1e-10)
        assert distance(*(each.action_probabilities(percept) for each in (library, native))) < 1e-10


@pytest.mark.parametrize("loss", [0, 0.5])
def test_the_exported_program_runs(trained, loss):
    walk = trained.replace(loss=loss).walk((0, 1))
    found = run(walk.program(), 2).state.all_fock_probs()
    assert_allclose(found[tuple(walk.patterns().T)], walk.probabilities(), atol=1e-10)


@pytest.mark.parametrize(
    "interferometer",
    [
        scipy.stats.unitary_group.rvs(3, random_state=0),
        np.eye(3)[[2, 0, 1]],
        np.eye(3),
        mq.Mesh([(0, 1.0), (0.7, 0), (-1e-7, 2.0)]),
    ],
)
def test_any_interferometer_survives_its_traps_and_blackbird(interferometer):
    options = {"loss": 0.25, "herald": {1: 1}}
    native = mq.PhotonWalk(interferometer, [2, 1, 0], **options)
    library = mq.PhotonWalk(interferometer, [2, 1, 0], backend="strawberryfields", **options)
    assert distance(library.distribution(), native.distribution()) < 1e-10
    assert library.herald_probability() == pytest.approx(native.herald_probability(), abs=1e-10)
    assert_drawn_from(map(tuple, library.sample(2000, seed=0).tolist()), native.distribution())

    program = strawberry_fields().io.loads(native.blackbird())
    assert type(program.circuit.pop().op).__name__ == "MeasureFock"
    found = run(program, 3).state.all_fock_probs()[tuple(native.patterns().T)]
    assert_allclose(found, native.probabilities() * native.herald_probability(), atol=1e-10)


def test_the_full_mesh_exports_to_the_last_bit():
    mesh = mq.PhotonicAgent.for_env(game(), seed=0).mesh
    for program in (mesh.program(), strawberry_fields().io.loads(mesh.blackbird())):
        phases, angles = ([c.op.p[0] for c in program.circuit[i::2]] for i in (0, 1))
        assert (np.column_stack([angles, phases]) == mesh.parameters).all()


@pytest.mark.parametrize("readout", ["heralded", "unheralded", "parity"])
def test_a_run_takes_every_probability_from_it(readout, monkeypatch):
    env = game(2, 0)
    native = mq.PhotonicAgent.for_env(env, readout=readout, seed=0)
    agent = native.replace(backend="strawberryfields")
    expected = meps.train(native, env, steps=160, seed=0).rewards
    for kernel in ("probabilities", "distribution", "sample"):
        monkeypatch.delattr(meps._core.Photons, kernel)
    assert_allclose(meps.train(agent, env, steps=160, seed=0).rewards, expected)
    assert_allclose(agent.mesh.parameters, native.mesh.parameters, atol=1e-6)


def test_threads_export_side_by_side():
    meshes = [mq.Mesh.random(24, seed=seed) for seed in range(6)]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        assert list(pool.map(mq.Mesh.blackbird, meshes)) == [mesh.blackbird() for mesh in meshes]


def test_the_shim_leaves_nothing_behind():
    script = """
import sys, warnings, scipy.integrate, meps_quantum
before = dict(vars(scipy.integrate)), list(warnings.filters)
meps_quantum.Mesh.random(2).program()
assert (vars(scipy.integrate), warnings.filters) == before
assert "pkg_resources" not in sys.modules

import numpy, pathlib, strawberryfields as sf
state, axis = sf.Engine("gaussian").run(sf.Program(1)).state, numpy.linspace(-6, 6, 41)
assert abs(state.x_quad_values(0, axis, axis).sum() * 0.3 - 1) < 1e-6
assert pathlib.Path(sf.apps.data.sample.DATA_PATH).is_dir()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
