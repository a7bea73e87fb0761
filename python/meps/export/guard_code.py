"""The code that keeps to forbidden and pinned rules, by narrowing a list named ``allowed``."""

from collections.abc import Callable, Iterable, Sequence

from meps._additive.edits import Guard, in_order
from meps._additive.observations import Condition
from meps.export.languages import PYTHON, Language

_KEEP = {
    True: '''\
def keep(allowed, kept):
    """Leave allowed only the kept ones, unless that would leave none."""
    both = [each and i in kept for i, each in enumerate(allowed)]
    allowed[:] = both if any(both) else allowed

''',
    False: """\
/* Leaves allowed only those with a 1 in kept, unless that would leave none. */
static void keep(int allowed[], const char *kept) {
    int i, any = 0;
    for (i = 0; kept[i]; ++i) any |= allowed[i] && kept[i] == '1';
    for (i = 0; any && kept[i]; ++i) allowed[i] = allowed[i] && kept[i] == '1';
}
""",
}


def helper(guards: Sequence[Guard], language: Language) -> list[str]:
    return [*_KEEP[language is PYTHON].splitlines(), ""] if guards else []


def statements(
    guards: Sequence[Guard],
    heads: int,
    test: Callable[[Iterable[Condition]], str],
    language: Language,
    *,
    has_mask: bool = False,
) -> list[str]:
    if language is PYTHON:
        every = f"[True] * {heads}"
        lines = [
            f"allowed = {every} if mask is None else list(mask)"
            if has_mask
            else f"allowed = {every}"
        ]
    else:
        lines = [f"int i, allowed[{heads}];"]
        lines += [
            f"for (i = 0; i < {heads}; ++i) allowed[i] = {'!mask || mask[i]' if has_mask else 1};"
        ]
    for edit, conditions, keeps in in_order(guards):
        if language is PYTHON:
            kept = str([head for head, is_kept in enumerate(keeps) if is_kept])
        else:
            kept = language.text("".join(str(int(each)) for each in keeps))
        call = language.noted(f"keep(allowed, {kept}){language.end}", str(edit))
        lines += language.when(test(conditions), [call])
    return lines
