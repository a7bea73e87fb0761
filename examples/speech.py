"""Learns the sounds of some recordings, and the order in which they come.

Needs `pip install soundfile`. Without files, it takes the spoken digits of Debian's package
asterisk-core-sounds-en-wav.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import soundfile

import meps
from meps.experts import Hierarchy, Layer

DIGITS = [Path(f"/usr/share/asterisk/sounds/en/digits/{digit}.wav") for digit in range(10)]
SECONDS, BINS = 0.032, 128
"""A spectrum of 32 ms has a bin every 31 Hz at any sampling rate, so these reach 4 kHz."""
LOOPS = 70


def spectra(path):
    # With no name, the content decides the format.
    sound, rate = soundfile.read(io.BytesIO(path.read_bytes()), always_2d=True)
    size = max(round(SECONDS * rate), 1)
    frames = sound[: len(sound) // size * size].T.reshape(sound.shape[1], -1, size)
    # Magnitudes are averaged, since the channels themselves may cancel.
    magnitudes = abs(np.fft.rfft(frames * np.hanning(size), norm="forward")).mean(axis=0)[:, :BINS]
    return np.log1p(1000 * np.pad(magnitudes, [(0, 0), (0, BINS - magnitudes.shape[1])]))


def learners(steps):
    """Centres freeze from the bottom up, so that each layer's input has settled before it does."""
    bottom, middle, top = ({"lookahead": 1, "freeze_after": n * steps} for n in (10, 20, 30))
    above = [Layer(50, lookbehind=4, **middle), Layer(30, lookbehind=4, **top)]
    return {
        "one Expert": [Layer(80, **bottom)],
        "one Expert, longer sequences": [Layer(80, lookbehind=5, **bottom)],
        "three layers": [Layer(80, context=[1, 2], **bottom), *above],
    }


def learned(layers, stream, seed):
    model = Hierarchy(BINS, layers, seed=seed)
    for _ in range(LOOPS):
        model.run(stream)
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=DIGITS, help="WAV, FLAC, OGG or MP3")
    parts = []
    for path in parser.parse_args().files:
        try:
            parts.append(spectra(path))
        except OSError as error:
            parser.error(f"cannot read {str(path)!r}: {error.strerror}")
        except soundfile.LibsndfileError as error:
            parser.error(f"cannot read {str(path)!r}: {error.error_string}")
        if not np.isfinite(parts[-1]).all():
            parser.error(f"{str(path)!r} holds samples that are no finite numbers")
    stream = np.concatenate(parts)
    if len(stream) < 20:
        parser.error(f"only {len(stream) * SECONDS:.2f} s could be decoded; give at least a second")
    if not np.ptp(stream, axis=0).any():
        parser.error("the sound never changes, so there is nothing to learn")

    print(f"Next-event accuracy on {len(stream):,} spectra after {LOOPS} loops, by five seeds:")
    for name, layers in learners(len(stream)).items():
        models = [learned(layers, stream, seed) for seed in range(5)]
        scores = [model.run(stream, learn=False).accuracy() for model in models]
        print(f"  {name}: median {np.median(scores):.3f}, {min(scores):.3f} to {max(scores):.3f}")

    out = Path("results/speech")
    out.mkdir(parents=True, exist_ok=True)
    meps.plot.centres(models[0]).figure.savefig(out / "centres.png", dpi=110)
    meps.plot.sequences(models[0]).figure.savefig(out / "sequences.png", dpi=110)
    print(f"Wrote the centres and the commonest sequences to {out}")


if __name__ == "__main__":
    main()
