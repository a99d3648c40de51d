"""A classifier for classes such as 0.5 and 1.5, which scikit-learn takes for a numeric target."""

from typing import Any, Self

import numpy as np

from gpubench.engine.estimators.svc import SVC


class FractionalSVC(SVC):
    """`gpubench.SVC`, but its labels may be fractions."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        classes, indexes = np.unique(y, return_inverse=True)
        super().fit(X, indexes, sample_weight)
        self.classes_ = classes
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))
