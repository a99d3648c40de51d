"""What tells a generator from an edited one of the same name: a hash of rows that it draws."""

import hashlib

from gpubench.data.generators import generate

SAMPLE_ROWS, EVERY = 2100, 10  # more than one block
DECIMALS = 6  # processors round the last digits differently
# The hashes of the generators whose stored runs go by the name alone.
KNOWN_BY_NAME = {
    "blobs": "43acca1b4ec1af12",
    "clusters": "fd1c68939fd91f45",
    "classification": "21d2c09db68f6400",
    "moons": "aae3bfcdd601b0db",
    "circles": "3073690be2a711b3",
    "spectra": "6b3972010d514626",
    "friedman": "4e868c8c2e19569c",
    "sinc": "d913e073ab65cb12",
}


def edition(generator: str) -> str:
    """What to add to the generator's name in a fingerprint."""
    digest = hashlib.sha256()
    for test in (False, True):
        for array in generate(generator, SAMPLE_ROWS, seed=1, test=test):
            digest.update((array[::EVERY].round(DECIMALS) + 0.0).tobytes())  # 0.0 for -0.0
    found = digest.hexdigest()[:16]
    return "" if found == KNOWN_BY_NAME.get(generator) else f" {found}"
