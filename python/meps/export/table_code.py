"""A table's rules as code that adds up the logits of the classes."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from meps._additive.agent import parts_of
from meps._additive.observations import Condition
from meps._additive.rule_agent import RuleAgent
from meps._cases.cells import SPREADSHEET_ERRORS
from meps._cases.columns import MISSING
from meps._cases.numerals import NO_NUMBER
from meps._cases.spaces import CaseSpace
from meps.export import guard_code
from meps.export.languages import PYTHON, Language, identifiers, indented, number

_PYTHON_END = '''\


def act(case):
    """Return the likeliest class of a dict from columns to cells. Any may be left out."""
    found = logits(case)
    return CLASSES[found.index(max(found))]


def probabilities(case):
    """Return the probability of each class."""
    found = logits(case)
    odds = [math.exp(each - max(found)) for each in found]
    return {name: each / sum(odds) for name, each in zip(CLASSES, odds)}


def tidy(cell):
    text = " ".join(unicodedata.normalize("NFC", "" if cell is None else str(cell)).split())
    return re.sub(r"^(-?\\d+)\\.0+$", r"\\1", text)


def word(cell, words):
    """Return the word that a cell holds. Any other counts as missing, and gives ''."""
    if (text := tidy(cell)) in words:
        return text
    alike = [each for each in words if each.casefold() == text.casefold()]
    return alike[0] if len(alike) == 1 and cell == cell else ""


def number(cell, words=()):
    """Return the number that a cell holds, or NaN. Text that is neither raises ValueError."""
    text = tidy(cell)
    if text in MISSING or text.casefold() in NO_NUMBER or word(cell, words):
        return math.nan
    if isinstance(cell, str) and DECIMAL == ",":
        text = text.translate(str.maketrans(",.", ".,"))
    return math.nan if tidy(text) in MISSING else float(text)'''

_C_KNOWN = """\
/* Returns the word if it is among the others, and else "" for a missing cell. */
static const char *known(const char *word, const char *const *others) {
    for (; word && *others; ++others)
        if (!strcmp(word, *others)) return word;
    return "";
}
"""


def table_code(agent: RuleAgent, language: Language) -> list[str]:
    writer = _Writer(agent, language)
    return writer.in_python() if language is PYTHON else writer.in_c()


class _Writer:
    def __init__(self, agent: RuleAgent, language: Language) -> None:
        self._classes, self._language = agent.classes, language
        design, _, self._guards, tails, _ = parts_of(agent)
        assert isinstance(design.spaces.observation, CaseSpace)
        self._space, self._tails = design.spaces.observation, tails()
        self._conditions = [self._tails.conditions(tail) for tail in range(len(self._tails))]
        every = self._conditions + [list(each.conditions) for each in self._guards]
        used = sorted({each.observable for tail in every for each in tail})
        columns = self._space.columns
        # A column with both numbers and words has a variable for each.
        keys = [(at, False) for at in used if columns[at].has_numbers]
        keys = sorted(keys + [(at, True) for at in used if columns[at].words])
        names = (
            columns[at].name + " word" * (is_word and columns[at].has_numbers)
            for at, is_word in keys
        )
        self._variables = dict(zip(keys, identifiers(names), strict=True))

    def _about(self) -> list[str]:
        text = "Written by meps. The rules that apply add to the logits of the classes."
        return [self._language.comment(text), ""]

    def in_python(self) -> list[str]:
        space, reading = self._space, []
        for (at, is_word), variable in self._variables.items():
            column = space.columns[at]
            words = f", {column.words!r}" if column.words else ""
            reader = "word" if is_word else "number"
            reading.append(f"{variable} = {reader}(cells.get({column.name!r}){words})")
        body = [
            '"""Return the logits, in the order of CLASSES."""',
            "cells = {tidy(name): cell for name, cell in case.items()}",
            "if cells.keys() - COLUMNS:",
            '    raise ValueError(f"unknown columns: {sorted(cells.keys() - COLUMNS)}")',
            *reading,
            f"logits = [{', '.join(map(number, self._tails.h[0].tolist()))}]",
            *self._rules(),
            "return [each if ok else -math.inf for each, ok in zip(logits, allowed)]"
            if self._guards
            else "return logits",
        ]
        names = [*(column.name for column in space.columns), *space.unused]
        return [
            *self._about(),
            *("import math", "import re", "import unicodedata", ""),
            f"CLASSES = {self._classes!r}",
            f"COLUMNS = {{{', '.join(map(repr, names))}}}",
            f"MISSING = {('', '<NA>', *SPREADSHEET_ERRORS[:7], *space.missing)!r}",
            f"NO_NUMBER = {NO_NUMBER!a}",
            f"DECIMAL = {space.decimal or '.'!r}",
            *("", ""),
            *guard_code.helper(self._guards, PYTHON),
            "def logits(case):",
            *indented(body),
            *_PYTHON_END.splitlines(),
        ]

    def in_c(self) -> list[str]:
        language, count = self._language, len(self._classes)
        fields, reading = [], []
        for (at, is_word), variable in self._variables.items():
            column = self._space.columns[at]
            kind = "const char *" if is_word else "double "
            fields.append(
                language.noted(f"{kind}{variable};", column.name * (column.name != variable))
            )
            value = f"cells->{variable}"
            if is_word:
                words = ", ".join(map(language.text, column.words))
                value = f"known({value}, (const char *const[]){{{words}, NULL}})"
            reading += [f"{kind}{variable} = {value};", f"(void){variable};"]
        is_best = "best < 0 || logits[i] > logits[best]"
        body = [
            f"double logits[] = {{{', '.join(map(number, self._tails.h[0].tolist()))}}};",
            f"int {'' if self._guards else 'i, '}best = -1;",
            *(reading[::2] or ["(void)cells;"]),
            " ".join(reading[1::2]),
            *self._rules(),
            f"for (i = 0; i < {count}; ++i)",
            f"    if ({f'allowed[i] && ({is_best})' if self._guards else is_best}) best = i;",
            "return CLASSES[best];",
        ]
        classes = ", ".join(map(language.text, self._classes))
        has_words = any(is_word for _, is_word in self._variables)
        return [
            *self._about(),
            *("#include <string.h>", ""),
            language.comment("A missing cell is NaN or NULL. Words must be spelt as below."),
            *("struct Case {", *indented(fields or ["char unused;"]), "};", ""),
            f"static const char *const CLASSES[] = {{{classes}}};",
            "",
            *([*_C_KNOWN.splitlines(), ""] if has_words else []),
            *guard_code.helper(self._guards, language),
            language.comment("Returns the likeliest class."),
            *("const char *act(const struct Case *cells) {", *indented(body), "}"),
        ]

    def _rules(self) -> Iterator[str]:
        language = self._language
        for conditions, h in zip(self._conditions[1:], self._tails.h[1:].tolist(), strict=True):
            terms = [
                language.noted(f"logits[{at}] += {number(each)}{language.end}", self._classes[at])
                for at, each in enumerate(h)
                if each
            ]
            yield from language.when(self._test(conditions), terms) if terms else ()
        if self._guards:
            yield from guard_code.statements(self._guards, len(self._classes), self._test, language)

    def _test(self, tail: Iterable[Condition]) -> str:
        return self._language.all_of(map(self._condition, tail))

    def _condition(self, each: Condition) -> str:
        at, language = each.observable, self._language
        column = self._space.columns[at]
        every = np.arange(len(column.clips))
        if each.holds(MISSING):
            # It has none of the values for which the condition fails.
            others = language.any_of(self._values(at, every[~each.holds(every)].tolist()))
            return f"not ({others})" if language is PYTHON else f"!({others})"
        return language.any_of(self._values(at, every[each.holds(every)].tolist()))

    def _values(self, at: int, values: list[int]) -> list[str]:
        """Return tests, of which one holds if the column has one of these values."""
        column, language, tests = self._space.columns[at], self._language, []
        if numbers := [value for value in values if value < column.ordered]:
            name, edges = self._variables[at, False], (-math.inf, *column.cuts, math.inf)
            if column.cuts:
                tests.append(language.between(name, edges[numbers[0]], edges[numbers[-1] + 1]))
            else:
                tests += [f"{name} == {number(column.levels[each])}" for each in numbers]
        words = [column.words[value - column.ordered] for value in values[len(numbers) :]]
        if len(words) > 2 and len(words) >= len(column.words) - 1:
            others = ["", *set(column.words).difference(words)]
            return [*tests, language.all_of(self._is(at, each, "!=") for each in others)]
        return tests + [self._is(at, each, "==") for each in words]

    def _is(self, at: int, word: str, sign: str) -> str:
        name, text = self._variables[at, True], self._language.text(word)
        if self._language is PYTHON:
            return f"{name} {sign} {text}"
        return f"strcmp({name}, {text}) {sign} 0"
