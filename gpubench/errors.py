"""The one error that means "change your input", as opposed to a fault in gpubench."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy; the command line exits with 2."""
