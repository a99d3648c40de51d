"""Write the data files of peers.toml that are not published as such: make_data.py SHARE.

SHARE is usr/share of Debian's packages dataset-fashion-mnist and wordnet-base.
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer


def fashion(folder):
    def read(name, header):
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    arrays = {}
    for part, prefix in ("train", "train"), ("test", "t10k"):
        arrays[f"X_{part}"] = read(f"{prefix}-images-idx3-ubyte.gz", 16).reshape(-1, 28 * 28)
        arrays[f"y_{part}"] = read(f"{prefix}-labels-idx1-ubyte.gz", 8)
    np.savez("fashion.npz", **arrays)
    shirts = np.isin(arrays["y_train"], [0, 6])
    np.savez("shirts.npz", X=arrays["X_train"][shirts], y=arrays["y_train"][shirts])


def wordnet(folder):
    """A line has its topic in the second field, its part of speech in the third, and a gloss."""
    texts = [
        (folder / f"data.{part}").read_text("latin-1") for part in ("noun", "verb", "adj", "adv")
    ]
    lines = [line for text in texts for line in text.splitlines() if not line.startswith(" ")]
    X = TfidfVectorizer(sublinear_tf=True).fit_transform(line.partition("|")[2] for line in lines)
    dump_svmlight_file(X, [int(line.split()[1]) for line in lines], "wordnet.svm")
    dump_svmlight_file(X, [int(line.split()[2] == "n") for line in lines], "wordnet-nouns.svm")


def made_up():
    random = np.random.default_rng(0)
    X = random.standard_normal((2500, 20_000), np.float32)
    np.savez("gaussian.npz", X=X, y=1 * (X @ random.standard_normal(20_000) > 0))
    X = random.standard_normal((17_500, 8))
    np.savez("easy.npz", X=X, y=1 * (X[:, 0] + X[:, 1] + random.normal(0, 0.2, len(X)) > 2.8))


if __name__ == "__main__":
    share = Path(sys.argv[1])
    fashion(share / "datasets" / "fashion-mnist")
    wordnet(share / "wordnet")
    made_up()
