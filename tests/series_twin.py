"""The scores and forecasts of a `Monitor`, as the manual words them, in plain NumPy."""

import dataclasses

import numpy as np

VIEWS = [(1, False), (4, False), (16, False), (64, False), (16, True), (64, True)]
ALARMING = 0.025


@dataclasses.dataclass(eq=False)
class Cluster:
    centre: np.ndarray
    birth: int
    count: int = 1
    outcomes: dict = dataclasses.field(default_factory=dict)


class Table:
    """It has room for all, so the series must be too short to fill a table."""

    def __init__(self, span):
        self.span, self.clusters, self.distances, self.usual = span, [], [], 0

    def take(self, point, ranges, unit, now):
        centres = np.array([each.centre for each in self.clusters]).reshape(-1, len(point))
        away = np.sqrt((((centres - point) / ranges) ** 2).mean(axis=1))
        distance = min(away[[each.birth <= now - self.span for each in self.clusters]], default=0)
        if away.min(initial=1) > 0.01:
            self.clusters.append(Cluster(point, now))
            self.winner = point
        else:
            self.winner = centres[away.argmin()]
        self.distances.append(distance * unit)
        age = len(self.distances)
        self.usual *= 0.5 ** (1 / min(1000, age / 2))
        if age > self.span:
            self.usual = max(self.usual, self.distances[-1 - self.span])
        if age <= 100 + 2 * (self.span - 1):
            return 0
        return distance if self.span == len(point) == 1 else distance - 2 * self.usual / unit


def mean(values, now, steps):
    """Return it, and how far its gaps leave it in doubt."""
    window = values[max(now + 1 - steps, 0) : now + 1]
    present = window[~np.isnan(window)]
    if len(present) < 0.75 * steps:
        return np.nan, 0
    return sum(present[::-1]) / len(present), np.ptp(present) * (1 - len(present) / steps)


def novelties(values):
    """Return one channel's novelties at each step, with their spans, and its values' range."""
    found, ranges = [[] for _ in values], {}
    for steps, of_changes in VIEWS:
        source = abs(np.diff(values, prepend=np.nan)) if of_changes else values
        levels, sequences, winners = Table(steps), Table(3 * steps), {}
        for now in np.flatnonzero(~np.isnan(values)):
            seen, doubt = mean(source, now, steps)
            if np.isnan(seen):
                continue
            spread = np.ptp([seen, *(each.centre[0] for each in levels.clusters)])
            spread = max(spread, 1e-11 * abs(values[now]), 0.01 * ranges.get(now, 0))
            ranges.setdefault(now, spread)
            level = levels.take(np.array([seen]), spread, spread, now) - doubt / spread
            found[now].append((level if steps == 1 else level / 2, steps))
            winners[now] = levels.winner[0], doubt
            if None not in (latest := [winners.get(now - age * steps) for age in (2, 1, 0)]):
                centres, doubts = np.transpose(latest)
                sequence = sequences.take(centres, spread, spread, now) - doubts.max() / spread
                found[now].append((sequence / 4, 3 * steps))
    return found, ranges


def without_strays(values):
    """Return them with gaps for strays, and by step each far value's novelty and if it is one."""
    kept, far, levels, seen = values.copy(), {}, Table(1), []
    for now in np.flatnonzero(~np.isnan(values)):
        value, known = values[now], [each.centre[0] for each in levels.clusters]
        seen.append(now)
        if len(known) > 1 and (away := np.ptp([value, *known]) - np.ptp(known)) > 20 * np.ptp(
            known
        ):
            distance = min([away, *abs(value - values[list(far)[-1:]])])
            moves = seen[-2] in far and values[seen[-2]] != value
            is_stray = not moves and len(far) + 1 <= 0.1 * len(seen)
            far[now] = distance / np.ptp([value, *known]) * (len(seen) > 100), is_stray
            if is_stray:
                kept[now] = np.nan
                continue
        spread = max(np.ptp([value, *known]), 1e-11 * abs(value))
        levels.take(np.array([value]), spread, spread, now)
    return kept, far


def scores(series):
    """`series` is by step and channel."""
    kept, far = zip(*map(without_strays, series.T), strict=True)
    series = np.transpose(kept)
    own, ranges = zip(*map(novelties, series.T), strict=True)
    combinations, rests, result = Table(1), {}, np.zeros(len(series))

    def is_silenced(who, now, novelty, span=1):
        return (
            who in rests and now <= rests[who][0] + max(100, span) and novelty < 3 * rests[who][1]
        )

    for now, values in enumerate(series):
        for c, (novelty, is_stray) in [(c, each[now]) for c, each in enumerate(far) if now in each]:
            novelty *= not is_silenced(c, now, novelty)
            result[now] = max(result[now], novelty)
            if novelty >= ALARMING or not is_stray:
                rests[c] = now, 1
        heard = {
            c: max((found[0] for found in each[now] if not is_silenced(c, now, *found)), default=0)
            for c, each in enumerate(own)
        }
        if len(values) > 1 and not np.isnan(values).any():
            novelty = combinations.take(values, [each[now] for each in ranges], 1, now) / 2
            is_explained = any(found[0] >= ALARMING for each in own for found in each[now])
            if not is_explained and not any(is_silenced(who, now, novelty) for who in rests):
                heard["all"] = novelty
        rests |= {who: (now, novelty) for who, novelty in heard.items() if novelty >= ALARMING}
        result[now] = max([result[now], *heard.values()])
    return result / (result + ALARMING)


def _window_forecasts(values, steps, ahead):
    """Return one Expert's forecasts after each step: as levels, and as changes."""
    clusters, winners, usual, made = [], {}, 0, np.array([values, values])
    latest_wins = {}
    for now, value in enumerate(values):
        if (earlier := winners.get(now - ahead)) is not None:
            # A cluster that was replaced passes its pending outcomes on to the new one.
            outcomes = clusters[earlier].outcomes
            outcomes["cases"] = cases = min(outcomes.get("cases", 0) + 1, 100)
            for name, came in [("level", value), ("change", value - values[now - ahead])]:
                outcomes[name] = outcomes.get(name, 0) + (came - outcomes.get(name, 0)) / cases
        if now + 1 < 8 * steps:
            continue
        window = values[now + 1 - 8 * steps : now + 1].reshape(8, steps).mean(axis=1)
        errors = ((np.array([each.centre for each in clusters] or [window]) - window) ** 2).sum(
            axis=1
        )
        winner, is_full = int(errors.argmin()), len(clusters) == 64
        if not clusters or errors.min() > (6 if is_full else 1.5) * usual:
            winner = min(latest_wins, key=latest_wins.get) if is_full else len(clusters)
            clusters[winner : winner + 1] = [Cluster(window, now)]
        else:
            won = clusters[winner]
            won.count += 1
            won.centre = won.centre + (window - won.centre) / min(won.count, 100)
        usual += (errors.min() - usual) / 100
        winners[now], latest_wins[winner], outcomes = winner, now, clusters[winner].outcomes
        made[:, now] = outcomes.get("level", value), value + outcomes.get("change", 0)
    return made


def forecasts(values, ahead):
    """Return the forecast, after each step, of the value so many steps later. There are no gaps."""
    made = np.vstack([values, *(_window_forecasts(values, steps, ahead) for steps in (1, 4, 16))])
    errors, result = np.zeros(len(made)), []
    for now, value in enumerate(values):
        if now >= ahead:
            errors = 0.99 * errors + (made[:, now - ahead] - value) ** 2
        weights = (errors.min() / errors) ** 4 if errors.all() else errors == 0
        result.append(np.average(made[:, now], weights=weights))
    return np.array(result)
