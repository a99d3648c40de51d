import json
import math

import numpy as np
import pandas as pd
import pytest

from gpubench import Study
from gpubench.errors import InputError


def test_an_axis_takes_a_value_a_list_or_text_with_commas():
    assert Study(scale=50).scale == (50.0,)
    assert Study(scale=np.array([1, 50])).scale == (1.0, 50.0)
    assert Study(kernel=" RBF, linear,rbf").kernel == ("rbf", "linear")
    assert Study(seed=range(3)).seed == (0, 1, 2)


def test_words_and_multiples():
    assert Study(size="500,1.1k,1M,1e4,all").size == (500, 1100, 1_000_000, 10_000, "all")
    assert Study(gamma="0.5,auto,2.0 / scale^2").gamma == (0.5, "auto", "2/scale^2")
    assert (math.inf,) == Study(C="inf").C
    assert Study(test_size="2k").test_size == 2000
    assert Study(test_size="0.2").test_size == 0.2


def test_a_pair_of_arrays_is_one_dataset_and_a_pair_of_names_is_two():
    X, y = np.zeros((4, 2)), np.arange(4) % 2
    assert len(Study(data=(X, y)).data) == 1
    assert len(Study(data=pd.DataFrame(X)).data) == 1
    assert len(Study(data=("iris", "wine")).data) == 2
    assert len(Study(data=[(X, y), "wine"]).data) == 2


def test_a_file_may_have_a_comma_in_its_name(tmp_path):
    path = tmp_path / "a,b.csv"
    path.touch()
    assert Study(data=str(path)).data == (str(path),)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"kernel": "rfb"}, "unknown kernel 'rfb'.*linear, poly, rbf, sigmoid"),
        ({"kernal": "rbf"}, "Did you mean 'kernel'"),
        ({"grid": [{"kernal": "rbf"}]}, "Did you mean 'kernel'"),
        ({"grid": [{"name": "x"}]}, "whole study"),
        ({"grid": {"kernel": "rbf"}}, r"\[\[grid\]\]"),
        ({"task": "svc"}, "unknown task 'svc'.*svm, svr, one-class, kernel-matrix"),
        ({"nu": 0}, "nu cannot be 0"),
        ({"nu": 1.5}, "at most 1"),
        ({"epsilon": -1}, "epsilon cannot be -1"),
        ({"header": "maybe"}, "true or false"),
        ({"label": ["a", "b"]}, "one name"),
        ({"C": -1}, "C cannot be -1.*above 0"),
        ({"C": "nan"}, "C cannot be nan"),
        ({"C": True}, "C cannot be True"),
        ({"scale": "inf"}, "scale cannot be inf"),
        ({"gamma": "0/scale^2"}, "gamma cannot be 0"),
        ({"size": "20,000"}, "size cannot be 000"),
        ({"size": 2.5}, "size cannot be 2.5"),
        ({"degree": 2.5}, "whole number"),
        ({"seed": -1}, "seed cannot be -1"),
        ({"timeout": 0}, "timeout cannot be 0"),
        ({"test_size": 1.5}, "fraction"),
        ({"kernel": []}, "kernel: it is empty"),
        ({"normalization": "zscore"}, "zscore"),
        ({"data": np.zeros((2, 2))}, r"\(X, y\)"),
    ],
)
def test_a_bad_value_is_named_with_its_remedy(fields, words):
    with pytest.raises(InputError, match=words):
        Study(**fields)


def test_the_stored_form_is_strict_json_and_gives_the_study_back():
    study = Study(C=[1, "inf"], gamma="1/scale^2", timeout=5, grid=[{"size": "1k", "drop": [2]}])
    assert Study(**json.loads(json.dumps(study.stored(), allow_nan=False))) == study


def test_a_study_cannot_be_changed():
    with pytest.raises(AttributeError, match="Make a new Study"):
        Study().scale = 2
