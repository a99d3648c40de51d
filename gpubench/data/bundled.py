"""The datasets that come with scikit-learn, and what their labels are."""

from gpubench.data.origin import Target

BUNDLED = {
    "breast_cancer": Target.CLASSES,
    "diabetes": Target.VALUES,
    "digits": Target.CLASSES,
    "iris": Target.CLASSES,
    "wine": Target.CLASSES,
}
