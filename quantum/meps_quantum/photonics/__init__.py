"""Photons in a linear interferometer, and the agent that trains one."""
