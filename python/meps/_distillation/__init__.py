"""Short policies that imitate a teacher."""

from meps._additive.lines import MAX_RULES
from meps._distillation.imitation import distil
from meps._distillation.listing import policy_table

__all__ = ["MAX_RULES", "distil", "policy_table"]
