"""Lengths of time, in words."""


def length(seconds: float) -> str:
    """The length in its two largest units, as in `1h 20m`."""
    sign, whole = "-" * (seconds < 0), round(abs(seconds))
    for size, unit, smaller_size, smaller in ((86_400, "d", 3600, "h"), (3600, "h", 60, "m"), (60, "m", 1, "s")):
        if whole >= size:
            rest = whole % size // smaller_size
            return f"{sign}{whole // size}{unit}" + (f" {rest}{smaller}" if rest else "")
    return f"{seconds:.2g}s" if whole < 10 else f"{sign}{whole}s"
