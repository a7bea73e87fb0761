"""Holds samples to exact distributions."""

import collections

import scipy.stats

# Thousands of these checks run, and a false alarm should still be rare.
SIGNIFICANCE = 1e-7


def assert_drawn_from(samples, exact):
    counts = collections.Counter(samples)
    impossible = [outcome for outcome in counts if not exact.get(outcome, 0) > 0]
    assert not impossible
    total = counts.total()

    # Rare outcomes are pooled, since the chi-squared law needs a fair count in each cell.
    cells = [[0, 0.0]]
    for outcome in sorted(exact, key=exact.get):
        if cells[-1][1] >= 20:
            cells.append([0, 0.0])
        cells[-1][0] += counts[outcome]
        cells[-1][1] += total * exact[outcome]
    if len(cells) > 1:
        assert scipy.stats.chisquare(*zip(*cells, strict=True)).pvalue > SIGNIFICANCE
    else:
        likeliest = max(exact, key=exact.get)
        test = scipy.stats.binomtest(counts[likeliest], total, min(exact[likeliest], 1))
        assert test.pvalue > SIGNIFICANCE
