"""The one error that users are meant to see."""


class InputError(Exception):
    """Bad usage, configuration or input. The message names the file and the cause."""
