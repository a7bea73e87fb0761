"""The dispatcher, against a pool that only pretends to work."""

import collections
import concurrent.futures
import random

import pytest

from meps.sweeps import runs
from meps.sweeps.batches import Dispatcher
from meps.sweeps.manifest import Setting


class Pretence:
    def __init__(self, seconds, loses=lambda seeds: False, retries=1):
        self.seconds, self.loses, self.retries = seconds, loses, retries
        self.batches, self.under_way, self.most = [], 0, 0

    def slots(self):
        return 4

    def submit(self, batch):
        seeds = [seed for _, _, seed in batch]
        self.batches.append(seeds)
        self.under_way += 1
        self.most = max(self.most, self.under_way)
        outcomes, spent = [], 0
        for seed in seeds:
            if spent <= runs.BATCH_SECONDS:
                outcomes.append({"seed": seed, "seconds": self.seconds(seed)})
                spent += self.seconds(seed)
        pending = concurrent.futures.Future()
        pending.set_result(None if self.loses(seeds) else outcomes)
        return pending

    def outcomes(self, pending):
        self.under_way -= 1
        return pending.result()


def dispatched(pool, count):
    finished, setting = [], Setting(0, 0, "key")
    Dispatcher(pool, ((setting, seed) for seed in range(count)), count).run(finished.extend)
    assert sorted(seed for _, seed, _ in finished) == list(range(count))
    assert all(outcome.get("seed", seed) == seed for _, seed, outcome in finished)
    assert pool.most <= 4
    return {seed for _, seed, outcome in finished if "error" in outcome}


def test_short_runs_go_in_batches_and_long_ones_alone():
    short, long = Pretence(lambda seed: 0.001), Pretence(lambda seed: 1)
    assert dispatched(short, 10_000) == dispatched(long, 100) == set()
    assert len(short.batches) < 100
    assert max(map(len, short.batches)) == 500
    assert len(long.batches) == 100


@pytest.mark.parametrize("retries", [0, 1])
@pytest.mark.parametrize("seed", range(5))
def test_each_run_ends_once_and_only_the_guilty_fail(seed, retries):
    chance = random.Random(seed)
    guilty, losses = set(chance.sample(range(2000), 5)), collections.Counter()

    def loses(seeds):
        by_chance = chance.random() < 0.1 and not any(losses[each] for each in seeds)
        lost = by_chance or not guilty.isdisjoint(seeds)
        losses.update(seeds if lost else ())
        return lost

    pool = Pretence(lambda seed: 2 if seed % 97 == 0 else 0.002, loses, retries)
    assert dispatched(pool, 2000) == guilty
    assert {losses[each] for each in guilty} <= {retries + 2, retries + 3}


def test_those_lost_beside_a_guilty_run_go_on_side_by_side():
    pool, crowds = Pretence(lambda seed: 0.001, lambda seeds: 100 in seeds, retries=0), []
    submit = pool.submit
    pool.submit = lambda batch: crowds.append(pool.under_way) or submit(batch)
    assert dispatched(pool, 5000) == {100}
    assert sum(len(batch) == 1 for batch in pool.batches) > 400
    assert crowds.count(0) < len(crowds) / 3
