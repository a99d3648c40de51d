"""In place of cuML's compiled logger, of which its linear models ask only for a level."""


def _verbose_to_level(verbose):
    return 0
