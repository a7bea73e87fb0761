"""`write_code`: a policy as a file of Python or C that needs nothing else."""

import os

from meps._additive.rule_agent import RuleAgent
from meps._additive.short_policy import ShortPolicy
from meps._base.agent import HValueAgent
from meps._util import checks, locking
from meps.export.languages import LANGUAGES
from meps.export.policy_code import policy_code
from meps.export.table_code import table_code
from meps.storage.atomic import replacing


@locking.locked
def write_code(
    agent: HValueAgent, path: str | os.PathLike[str], *, language: str = "python"
) -> None:
    """Write a short policy, or a table's rules, as a readable file with no dependency.

    The file defines ``act``, which returns what the frozen agent would. For a table it takes a
    case's cells, and returns the likeliest class. Forbidden and pinned rules are part of it.

    Args:
        agent: The result of `meps.distil`, or the agent of `meps.tables.fit`.
        path: The file to write.
        language: Either "python", or "c" for C99.

    Raises:
        TypeError: If the agent is of another kind.
        ValueError: If the language is unknown, or the file's name suggests another format.
        OSError: If the file cannot be written.
    """
    spelling = LANGUAGES[checks.choice("language", language, LANGUAGES)]
    spelling.format.require_name(path)
    if isinstance(agent, ShortPolicy):
        lines = policy_code(agent, spelling)
    elif isinstance(agent, RuleAgent):
        lines = table_code(agent, spelling)
    else:
        raise TypeError(
            f"only a short policy or a table's rules can be written as code, and this is "
            f"{checks.brief(agent)}; make one with meps.distil, or with meps train ID --rules N"
        )
    with replacing(path) as file:
        file.write("".join(f"{line}\n" for line in lines).encode())
