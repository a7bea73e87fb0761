"""A short policy as a chain of if-statements."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from meps._additive.actions import Choice
from meps._additive.agent import parts_of
from meps._additive.lines import Line
from meps._additive.observations import Condition
from meps._additive.short_policy import ShortPolicy, lines_of
from meps._encoding.text import LeftOut
from meps._util.layout import joined
from meps.export import guard_code
from meps.export.languages import PYTHON, Language, identifiers, indented, number


def policy_code(policy: ShortPolicy, language: Language) -> list[str]:
    return _Writer(policy, language).file()


class _Writer:
    def __init__(self, policy: ShortPolicy, language: Language) -> None:
        self._policy, self._language, self._lines = policy, language, lines_of(policy)
        self._design, _, self._guards, *_ = parts_of(policy)
        self._variables = identifiers(self._design.observations.names)
        self._has_mask = policy.trained_in.use_mask
        self._narrows = self._has_mask or bool(self._guards)
        if (self._has_mask and not self._design.is_discrete) or (
            self._guards and len(self._design.heads.parts) > 1
        ):
            raise ValueError(
                "code can keep to masks only for a Discrete action, and to edits only for an "
                "action that is chosen whole; save this agent instead"
            )

    def file(self) -> list[str]:
        language, policy = self._language, self._policy
        where = f" for {policy.trained_in.env_id}" if policy.trained_in.env_id else ""
        edited = "Before its edits: " if self._guards else ""
        about = [
            # Python would take an encoding from a name in the first two lines.
            "Written by meps. The first rule that applies decides.",
            f"{edited}{policy.comparison}",
            f"A policy of {len(self._lines)} rules{where}.",
        ]
        top = [*map(language.comment, about), "", *[""] * (language is PYTHON)]
        top += guard_code.helper(self._guards, language)
        body = indented([*self._reading(), *self._rules()])
        if language is PYTHON:
            return [*top, f"def act(observation{', mask=None' * self._has_mask}):", *body]
        order = f"The observation's numbers are: {', '.join(self._design.observations.names)}."
        mask = ", const signed char mask[]" * self._has_mask
        start = f"int act(const double observation[]{mask})"
        if not self._design.is_discrete:
            start = "void act(const double observation[], double action[])"
        return [*top, language.comment(order), f"{start} {{", *body, "}"]

    def _reading(self) -> Iterator[str]:
        observations, language = self._design.observations, self._language
        tails = [line.tail for line in self._lines] + [each.conditions for each in self._guards]
        used = sorted({each.observable for tail in tails for each in tail})
        paths = list(_paths(observations.space, "observation"))
        for at in used:
            variable, name = self._variables[at], observations.names[at]
            # NumPy would compare a float32 with the threshold in its own precision.
            code = f"{variable} = float({paths[at]})"
            if language is not PYTHON:
                code = f"const double {variable} = observation[{at}];"
            yield language.noted(code, "" if name == variable else name)
        if not used and language is not PYTHON:
            yield "(void)observation;"

    def _test(self, tail: Iterable[Condition]) -> str:
        return self._language.all_of(map(self._condition, tail))

    def _condition(self, each: Condition) -> str:
        variable = self._variables[each.observable]
        if each.excluded < math.inf:
            return f"{variable} != {number(each.excluded)}"
        if each.low == each.high:
            return f"{variable} == {number(each.low)}"
        return self._language.between(variable, each.low, each.high)

    def _rules(self) -> Iterator[str]:
        language, count = self._language, len(self._design.heads)
        lines = list(self._lines)
        if self._narrows:
            yield from guard_code.statements(
                self._guards, count, self._test, language, has_mask=self._has_mask
            )
            rest = [Line((), (head,)) for head in range(count) if (head,) != lines[-1].choice]
            lines += rest
        for tail, choice in lines[:-1]:
            tests = [*map(self._condition, tail), *[f"allowed[{choice[0]}]"] * self._narrows]
            if labelled := [self._design.observations.clip(c) for c in tail if self._has_labels(c)]:
                yield language.comment(" and ".join(labelled))
            yield from language.when(language.all_of(tests), self._taking(choice))
        yield from self._taking(lines[-1].choice)

    def _has_labels(self, each: Condition) -> bool:
        factor = self._design.observations.factors[each.observable]
        return factor.cuts is None and not isinstance(factor.labels, range)

    def _taking(self, choice: Choice) -> list[str]:
        design, language = self._design, self._language
        flat = design.factors.flat
        action = flat.decode(design.heads.row(choice))
        note = joined(design.heads.named(choice)).removeprefix("action=" * design.is_discrete)
        if language is PYTHON or design.is_discrete:
            literal = repr(_plain(action))
            return [language.noted(f"return {literal}{language.end}", note * (note != literal))]
        each = (f"action[{at}] = {number(n)};" for at, n in enumerate(flat.numbers(action)))
        return [language.noted(" ".join(each), note), "return;"]


def _paths(space: gym.Space[Any], path: str) -> Iterator[str]:
    """Yield the expression in Python for each number of an observation."""
    if isinstance(space, gym.spaces.Dict):
        for key, part in space.spaces.items():
            yield from _paths(part, f"{path}[{_plain(key)!r}]")
    elif isinstance(space, gym.spaces.Tuple):
        for at, part in enumerate(space.spaces):
            yield from _paths(part, f"{path}[{at}]")
    elif not isinstance(space, LeftOut):
        for index in np.ndindex(space.shape or ()):
            yield path + "".join(f"[{at}]" for at in index)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _plain(part) for key, part in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
