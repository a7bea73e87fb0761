"""Questions about an agent, answered from read-only state."""

__all__: list[str] = []
