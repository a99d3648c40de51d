"""Users' text on a terminal."""


def printable(text: str) -> str:
    """Spell out control characters, so that a name in the data cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
