"""Weights and phases that learn from rewards by gradients."""
