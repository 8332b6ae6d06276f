"""Impact, rebuild and plan."""

__all__: list[str] = []
