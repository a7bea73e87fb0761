import re
import runpy
import sys
from pathlib import Path

import av
import nbclient
import nbformat
import numpy as np
import pytest
import soundfile

EXAMPLES = Path(__file__).parents[1] / "examples"
OUTPUT = {
    "colours.py": r"Classic: 0.[45]\d\nFew-body: (0.9[5-9]|1.00)\n.*colour=\(new\)",
    "locusts.py": r"at the end: (0.9|1.0)0\n(?s:.*)flow=2 -> action=keep",
    "resetting.py": r"episodes: 0.011[3-8]",
    "locality.py": r"1920 parameters, caught [1-3]\d%\nlocal: 112 parameters, caught 8\d%",
    "maintenance.py": r"-> fixes=replace components \+ repaired=MoBo \+ repaired=SSD",
    "mountain_car.py": r"otherwise -> action=\w+\n\nMean return -(9\d|10[0-4])",
    "pictures.py": r"Wrote 4 pictures, a report and a hypergraph to results/pictures",
    "taxi.py": r"-\d+ at first, \d+ at last",
    "thinking.py": r"rounds: (9[5-9]|100)%(?s:.*)-> obs0\+obs1 is odd.*\n.*action=1, because",
    "speech.py": r"one Expert: median 0.[89].*\n.*\n  three layers: median (0.9[5-9]|1.0)",
    "video.py": r"434 frames of shape \(48, 48, 3\).*\nNext-event accuracy: (0.9[5-9]|1.0)",
}
NOTEBOOKS = {
    "classical_study.ipynb": r"1 body .* -4.[45].*2 bodies .* 1.000.*obs0=3 \+ obs1=4 -> action=",
    "quantum_walks.ipynb": r"fermions +0.501368.*dt = 0.001 +distance \d.\de-0[6-9]",
    "quantum_agents.ipynb": r"hidden-lindblad +0.9.*inferred paths.*qutip - native\| = \d.\de-1\d",
    "photonic_agent.ipynb": r"retrained: 0.7[2-6].*parity +\S+ +1.000.*Fields - native\| = \de-1\d",
    "amplified_learning.ipynb": r"classical +[23]\d\d.*hybrid +exponent 0.[2-5].*known +0.[45]",
    "trained_phases.ipynb": r"classical +12 parameters  0.[4-7].*two-body tails: accuracy 1.000",
    "particle_statistics.ipynb": r"classical, blocking +0.\d.*trained as.*fermions( +[01].\d+){4}",
    "staged_maintenance.ipynb": r"coherence 0: .* \d.\de-1\d\ncoherence 1: .* \d.\de-0[1-3]",
}
"""What both the saved outputs and a new run must print."""
SMALLER = {
    "photonic_agent.ipynb": "ROUNDS, VALUES, SEEDS = 3000, 4, 1",
    "amplified_learning.ipynb": "SEEDS, DIALS, MAZE_SIDE = 8, (2, 5), 3",
    "trained_phases.ipynb": "SEEDS, ROUNDS, SHOTS = 2, 160, [10]",
    "particle_statistics.ipynb": "SEEDS, ROUNDS = 2, 160",
    "staged_maintenance.ipynb": "SEEDS, EPISODES = 2, 1",
}
"""What takes the place of a notebook's cell of parameters."""


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def output_of(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(EXAMPLES / name, run_name="__main__")
        return capsys.readouterr().out

    return output_of


@pytest.mark.parametrize(
    "name", sorted({path.name for path in EXAMPLES.glob("*.py")} - {"tank.py"})
)
def test_example(name, run):
    """The tank is no script. The manual's commands train in it."""
    if name == "speech.py" and not Path("/usr/share/asterisk/sounds/en/digits").exists():
        pytest.skip("needs Debian's asterisk-core-sounds-en-wav")
    assert re.search(OUTPUT[name], run(name))


def test_a_melody_has_the_same_spectra_however_it_is_saved(tmp_path):
    spectra, found = runpy.run_path(EXAMPLES / "speech.py")["spectra"], []
    for name, rate, channels, subtype in [
        ("phone.wav", 8000, 1, "PCM_16"),
        ("größer 1.WAV", 48_000, 2, "PCM_24"),
        ("misnamed.raw", 16_000, 1, "FLOAT"),
        ("packed.flac", 32_000, 2, "PCM_16"),
    ]:
        time = np.arange(rate) / rate
        sound = 0.3 * np.sin(2 * np.pi * time * np.where(time < 0.32, 500, 1250))
        soundfile.write(
            tmp_path / name,
            np.tile(sound, (channels, 1)).T,
            rate,
            subtype,
            format="FLAC" if "flac" in name else "WAV",
        )
        found.append(spectra(tmp_path / name))
        assert found[-1].argmax(axis=1).tolist() == [16] * 10 + [40] * 21
        assert found[-1] == pytest.approx(found[0], abs=0.1)


def test_a_video_of_one_s_own_is_replayed(run):
    frames = np.eye(5).repeat(20, axis=1)[:, None, :, None] * np.ones((5, 50, 100, 3))
    runpy.run_path(EXAMPLES / "video.py")["write"]("my bar.mkv", frames, rate=5)
    assert "5 frames of shape (10, 20, 3) make 5 events" in run(
        "video.py", "my bar.mkv", "--side=20"
    )
    with av.open("results/video/replay.mp4") as replay:
        played = [each.to_ndarray(format="gray") for each in replay.decode(video=0)]
    assert [each.mean(axis=0).argmax() // 4 for each in played[:7]] == [0, 1, 2, 3, 4, 0, 1]


def test_a_video_that_was_cut_off_is_read_up_to_there(capsys, tmp_path):
    example, path = runpy.run_path(EXAMPLES / "video.py"), tmp_path / "cut.mp4"
    with av.open(path, "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("h264", 30, width=32, height=32)
        for frame in np.random.default_rng(0).integers(256, size=(60, 32, 32, 3), dtype=np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 10 < len(example["read"](path, 8, 1000)) < 40
    assert "is damaged after" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["speech.py", "video.py"])
@pytest.mark.parametrize("file", ["missing", "text.mp4", "silent.wav"])
def test_a_file_that_is_no_use_is_refused(name, file, run, capsys):
    Path("text.mp4").write_text("no sound and no picture")
    soundfile.write("silent.wav", np.zeros(8000), 8000)
    with pytest.raises(SystemExit, match="2"):
        run(name, file)
    reason = "never changes|no moving picture" if file == "silent.wav" else f"read '{file}': ."
    assert re.search(reason, capsys.readouterr().err)


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.ipynb")))
@pytest.mark.slow
def test_notebook(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(EXAMPLES / name, as_version=4)
    check_outputs(name, notebook)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source = SMALLER[name]
    check_outputs(name, nbclient.execute(notebook))


def check_outputs(name, notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert re.search(NOTEBOOKS[name], "".join(each.get("text", "") for each in outputs), re.DOTALL)
    assert any("image/png" in output.get("data", ()) for output in outputs)
