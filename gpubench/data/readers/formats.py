"""Choosing the reader for a source."""

import numpy as np
import pandas as pd
from sklearn import datasets

from gpubench.data.dataset import Examples
from gpubench.data.source import BUNDLED, Source
from gpubench.errors import InputError


def read_examples(source: Source) -> Examples:
    data, given = source.data, 0
    if isinstance(data, tuple):
        X, y = data
    elif data in BUNDLED:
        X, y = getattr(datasets, f"load_{data}")(return_X_y=True)
    else:
        try:
            with open(data) as file:
                libsvm = ":" in file.readline()
        except OSError as error:
            raise InputError(f"Cannot read {data}: {error.strerror}. Check the path.") from error
        paths = [path for path in (data, source.test_data) if path]
        if libsvm:
            parts = datasets.load_svmlight_files(paths)
            X, y = np.vstack([X.toarray() for X in parts[::2]]), np.concatenate(parts[1::2])
            given = len(y) - len(parts[1])
        else:
            frame = pd.read_csv(data)
            y = frame.pop(source.label or frame.columns[-1]).to_numpy()
            X = frame
    classes, y = np.unique(y, return_inverse=True)
    positions = range(1, X.shape[1] + 1)
    names = [f"x{i}" for i in positions]
    X = np.asarray(X, float)
    return Examples(X, y, tuple(map(str, classes)), names, positions, "label", given)
