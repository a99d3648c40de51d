import numpy as np
import pandas as pd
import pytest

from gpubench.data.source import Source, read
from gpubench.errors import InputError


@pytest.fixture
def base():
    """200 rows of four normal features, on which an RBF kernel scores about 0.87."""
    X = np.random.default_rng(0).normal(size=(200, 4))
    return X, X[:, 0] + X[:, 1] + 0.5 * np.random.default_rng(1).normal(size=200) > 0


@pytest.fixture
def people():
    """A small table with a text column, fractions, negative numbers and a text label."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "town": rng.choice(["Besançon", "New York", "St John's, NL"], 40),
            "height": rng.normal(170, 9, 40).round(1),
            "income": rng.normal(4000, 900, 40).round(2),
            "balance": rng.integers(-3, 9, 40),
            "outcome": ["sick", "well"] * 20,
        }
    )


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes exactly as given, and return the path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def refusal():
    """The message with which reading a source is refused."""

    def message(data, **options):
        with pytest.raises(InputError) as caught:
            read(Source(data, **options))
        return str(caught.value)

    return message
