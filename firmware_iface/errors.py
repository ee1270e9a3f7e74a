"""The one exception that blames the user's input rather than the program."""


class InputError(ValueError):
    """A file, setting or port cannot be used. The message is one line that names the cause."""
