"""Amplitude amplification: of whole episodes, and of one deliberation."""
