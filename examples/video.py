"""Learns a video with one Expert, draws what it has learned, and plays it back from memory.

Needs `pip install av`. Without a file, it first writes a generated one.
"""

import argparse
import itertools
import sys
from pathlib import Path

import av
import numpy as np

import meps
from meps.experts import Hierarchy, Layer, streams

OUT = Path("results/video")
STEPS, CLUSTERS = 4000, 60


def read(path, side, limit):
    """Return the first frames upright, from 0 to 1, with the longer side scaled to `side`."""
    frames = []
    with path.open("rb") as file, av.open(file) as container:
        decoded = container.decode(video=0) if container.streams.video else ()
        try:
            for each in itertools.islice(decoded, limit):
                if not frames:
                    sizes = np.array([each.width, each.height])
                    # Encoders want even sizes.
                    width, height = 2 * np.maximum(np.rint(sizes * side / sizes.max() / 2), 1)
                pixels = each.to_ndarray(width=int(width), height=int(height), format="rgb24")
                frames.append(np.rot90(pixels, each.rotation // 90))
        except av.InvalidDataError:
            print(f"{str(path)!r} is damaged after {len(frames):,} frames", file=sys.stderr)
    return np.array(frames, np.float32) / 255


def write(path, frames, rate):
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate, height=frames.shape[1], width=frames.shape[2])
        for frame in np.round(255 * frames.clip(0, 1)).astype(np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="anything that FFmpeg reads")
    parser.add_argument("--side", type=int, default=48, help="pixels of the longer side")
    parser.add_argument("--frames", type=int, default=1000, help="how many to read at most")
    given = parser.parse_args()
    if not (2 <= given.side <= 512 and given.frames >= 2):
        parser.error("give a --side from 2 to 512, and at least 2 --frames")
    OUT.mkdir(parents=True, exist_ok=True)
    path = given.file or OUT / "generated.mp4"
    if given.file is None:
        write(path, streams.circling_blob(size=96, colour=True), rate=30)
    try:
        video = read(path, given.side, given.frames)
    except (OSError, av.FFmpegError) as error:
        parser.error(f"cannot read {str(path)!r}: {error.strerror}")
    if len(video) < 2 or not np.ptp(video, axis=0).any():
        parser.error(f"{str(path)!r} holds no moving picture")

    model = Hierarchy(video.shape[1:], Layer(CLUSTERS, lookahead=1, boost_after=300), seed=0)
    for _ in range(max(STEPS // len(video), 3)):
        model.run(video)
    trace = model.run(video, learn=False)
    print(
        f"{len(video):,} frames of shape {video.shape[1:]} make {trace.events[0].sum():,} events."
    )
    print(f"Next-event accuracy: {trace.accuracy():.3f}")

    write(OUT / "replay.mp4", model.replay(2 * CLUSTERS).observations, rate=8)
    meps.plot.centres(model).figure.savefig(OUT / "centres.png", dpi=110)
    meps.plot.transitions(model).figure.savefig(OUT / "transitions.png", dpi=80)
    print(f"Wrote the replay, the centres and the transition graph to {OUT}")


if __name__ == "__main__":
    main()
