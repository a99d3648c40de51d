"""Filling gaps and one-hot encoding text columns, both learnt from the training rows alone."""

import numpy as np

from gpubench.data.dataset import Examples, Matrix


def encode(X_train: Matrix, X_test: Matrix, examples: Examples) -> tuple[Matrix, Matrix, list[str]]:
    """Numbers with nothing missing, and the names of the one-hot columns. It may work in place."""
    if isinstance(X_train, np.ndarray):
        _impute(X_train, X_test, examples)
    return _one_hot(X_train, X_test, examples) if examples.categories else (X_train, X_test, [])


def _impute(X_train: np.ndarray, X_test: np.ndarray, examples: Examples) -> None:
    """Fill gaps, in place, with the training rows' median or most frequent category."""
    gaps = np.flatnonzero(np.isnan(X_train).any(axis=0) | np.isnan(X_test).any(axis=0))
    is_text = np.isin(gaps, list(examples.categories))
    for strategy, columns in ("median", gaps[~is_text]), ("most_frequent", gaps[is_text]):
        if len(columns):
            from sklearn.impute import SimpleImputer  # slow to import, and seldom needed

            imputer = SimpleImputer(strategy=strategy, keep_empty_features=True)
            X_train[:, columns] = imputer.fit_transform(X_train[:, columns])
            X_test[:, columns] = imputer.transform(X_test[:, columns])


def _one_hot(
    X_train: np.ndarray, X_test: np.ndarray, examples: Examples
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Replace each text column by one column for each category of the training rows."""
    seen = {column: np.unique(X_train[:, column]) for column in examples.categories}

    def encode(X: np.ndarray) -> np.ndarray:
        indicators = [X[:, [column]] == codes for column, codes in seen.items()]
        return np.hstack([np.delete(X, list(seen), axis=1), *indicators])

    names = [
        f"{examples.names[column]}={examples.categories[column][int(code)]}"
        for column, codes in seen.items()
        for code in codes
    ]
    return encode(X_train), encode(X_test), names
