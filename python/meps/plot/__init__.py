"""Drawings. Importing this loads Matplotlib."""

__all__: list[str] = []
