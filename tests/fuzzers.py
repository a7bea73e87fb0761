"""Spoils what meps reads. Each input must be refused with a clear error, or be fit for use.

The tests run the first seeds, and `python tests/fuzzers.py SECONDS [FIRST SEED]` goes further.
A trial returns whether its input was accepted, and any exception is a finding.
"""

import collections
import itertools
import logging
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from random import Random

from fuzzing.agents import saved_agent
from fuzzing.questions import arguments, command_words
from fuzzing.sweeps import sweep_file, sweep_folder
from fuzzing.tables import series_table, text_table, workbook

FUZZERS = [
    saved_agent,
    arguments,
    command_words,
    text_table,
    workbook,
    series_table,
    sweep_file,
    sweep_folder,
]


def trial(fuzzer, seed, folder, *more):
    with warnings.catch_warnings(action="ignore"):
        return fuzzer(Random(seed), folder, *more)


def main(seconds, first=0):
    logging.disable()
    seeds = {fuzzer: itertools.count(first) for fuzzer in FUZZERS}
    spent, counts, findings = dict.fromkeys(FUZZERS, 0.0), collections.Counter(), set()
    while sum(spent.values()) < seconds:
        fuzzer, start = min(spent, key=spent.get), time.monotonic()
        seed = next(seeds[fuzzer])
        # A sanitizer ends the process, and this line then names the trial.
        print(f"{fuzzer.__name__} {seed}".ljust(30), end="\r", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory() as folder:
            try:
                verdict = "accepted" if trial(fuzzer, seed, Path(folder)) else "refused"
            except Exception as error:
                verdict, place = "FAILED", traceback.extract_tb(error.__traceback__)[-1][:2]
                if place not in findings:
                    print(f"{fuzzer.__name__}, seed {seed}:\n{traceback.format_exc(-4)}")
                findings.add(place)
        counts[fuzzer.__name__, verdict] += 1
        spent[fuzzer] += time.monotonic() - start
    for (name, verdict), count in sorted(counts.items()):
        print(f"{name:14}{count:8,} {verdict}")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
