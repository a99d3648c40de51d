import numpy as np

from gpubench.data.source import raw_rows, read


def read_raw(source):
    """All features and labels of a source, in the user's terms."""
    examples = read(source).examples
    y = examples.y if examples.class_values is None else examples.class_values[examples.y]
    return raw_rows(examples, np.arange(len(y))), y
