"""Short policies that imitate a teacher."""

from meps._distillation.imitation import distil

__all__ = ["distil"]
