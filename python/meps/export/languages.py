"""How Python and C spell the few things that a policy needs. Users' names stay text in both."""

import abc
import builtins
import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from meps._util.layout import printable
from meps.storage import formats

_RESERVED = """act action alignas alignof allowed asm auto best bool case cells char const constexpr
default do double enum errno explicit export extern false friend goto i inline keep known linux
logits long mask math namespace new nullptr number observation operator private probabilities
protected public register restrict short signed sizeof static strcmp struct switch template this
throw tidy true typedef typeof union unix unsigned using virtual void volatile word"""
"""By C and C++, or by the code that is written."""
_TAKEN = {
    *keyword.kwlist,
    *dir(builtins),
    *_RESERVED.split(),
}


def identifiers(names: Iterable[str]) -> list[str]:
    """Return a distinct variable for each name, which is valid in both languages."""
    found: dict[str, None] = {}
    for name in names:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = re.sub(r"[^a-z0-9]+", "_", plain.lower()).strip("_")[:40]
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        unique, count = f"{stem}_" if stem in _TAKEN else stem, 1
        while unique in found:
            unique = f"{stem}_{(count := count + 1)}"
        found[unique] = None
    return list(found)


def number(value: float) -> str:
    """Return a literal that reads back as the very same double."""
    return str(int(value)) if value % 1 == 0 and abs(value) < 1e9 else repr(float(value))


class Language(abc.ABC):
    format: formats.FileFormat
    both: str
    either: str
    always: str
    end: str
    """Of a statement."""

    @abc.abstractmethod
    def text(self, text: str) -> str:
        """Return a literal."""

    @abc.abstractmethod
    def comment(self, text: str) -> str: ...

    @abc.abstractmethod
    def when(self, condition: str, body: Sequence[str]) -> list[str]: ...

    def between(self, name: str, low: float, high: float) -> str:
        """Return the test for low <= name < high, which NaN fails."""
        if math.isinf(high):
            return f"{name} == {name}" if math.isinf(low) else f"{name} >= {number(low)}"
        upper = f"{name} < {number(high)}"
        return upper if math.isinf(low) else f"{name} >= {number(low)} {self.both} {upper}"

    def all_of(self, tests: Iterable[str]) -> str:
        return f" {self.both} ".join(tests) or self.always

    def any_of(self, tests: Sequence[str]) -> str:
        if len(tests) == 1:
            return tests[0]
        each = (f"({test})" if f" {self.both} " in test else test for test in tests)
        return f"({f' {self.either} '.join(each) or 0})"

    def noted(self, code: str, note: str) -> str:
        return f"{code}  {self.comment(note)}" if note else code


class _Python(Language):
    format, both, either, always, end = formats.PYTHON, "and", "or", "True", ""

    def text(self, text: str) -> str:
        return repr(text)

    def comment(self, text: str) -> str:
        return f"# {printable(text)}"

    def when(self, condition: str, body: Sequence[str]) -> list[str]:
        return [f"if {condition}:", *indented(body)]

    def between(self, name: str, low: float, high: float) -> str:
        if math.isfinite(low) and math.isfinite(high):
            return f"{number(low)} <= {name} < {number(high)}"
        return super().between(name, low, high)


class _C(Language):
    format, both, either, always, end = formats.C, "&&", "||", "1", ";"

    def text(self, text: str) -> str:
        def escaped(character: str) -> str:
            # Two question marks could begin a trigraph.
            if character in '"\\?':
                return f"\\{character}"
            if character.isprintable():
                return character
            return "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogatepass"))

        return f'"{"".join(map(escaped, text))}"'

    def comment(self, text: str) -> str:
        # A space parts the pairs that would end it, nest in it or begin a trigraph.
        safe = re.sub(r"([*](?=/)|/(?=[*])|[?](?=[?]))", r"\1 ", printable(text))
        return f"/* {safe} */"

    def when(self, condition: str, body: Sequence[str]) -> list[str]:
        return [f"if ({condition}) {{", *indented(body), "}"]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


PYTHON, C = _Python(), _C()
LANGUAGES: dict[str, Language] = {"python": PYTHON, "c": C}
