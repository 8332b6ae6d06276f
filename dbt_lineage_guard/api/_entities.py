"""Entity relationships."""

__all__: list[str] = []
