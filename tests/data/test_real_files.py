"""Public data sets as they are distributed, and the figures published for them."""

import pytest
from sklearn.svm import SVC

from gpubench.data.account import account
from gpubench.data.prepare import prepare
from gpubench.data.source import Source, read
from gpubench.data.split import split


@pytest.mark.parametrize(
    ("name", "options", "shape", "classes", "remark"),
    [
        ("a9a", {"test_data": "a9a.t"}, (48_842, 123), 2, "16,281 given apart"),
        ("magic04.data", {}, (19_020, 10), 2, "'g' (12,332)"),
        ("letter-recognition.data", {"label": "letter"}, (20_000, 16), 26, "Label 'Letter'"),
        ("adult.data", {}, (32_561, 14), 2, "'work_class' (1,836)"),
        ("penguins.csv", {"label": "species"}, (344, 7), 3, "'sex' (11)"),
        ("winequality-white.csv", {}, (4898, 11), 7, "training and test: '9' (5)"),
        ("spambase.data", {"header": True}, (4601, 57), 2, "'1' (1,813)"),
        ("breast-cancer-wisconsin.data", {}, (699, 9), 2, "an ID: 'column 1'"),
        ("glass.data", {}, (214, 9), 6, "an ID: 'column 1'"),
        ("Telco-Customer-Churn.csv", {}, (7043, 19), 2, "an ID: 'customerID'"),
        ("credit-g.arff", {}, (1000, 20), 2, "'good' (700)"),
        ("mushrooms.csv", {}, (8124, 22), 7, "'habitat' is a guess"),
    ],
)
def test_files_are_read_whole(real_data, monkeypatch, name, options, shape, classes, remark):
    monkeypatch.chdir(real_data)
    dataset = read(Source(name, **options))
    assert (dataset.examples.X.shape, len(dataset.examples.classes)) == (shape, classes)
    assert remark in "\n".join(account(dataset))
    assert split(dataset, 500, 0).X_train.flags.c_contiguous


def test_doubtful_files_stop(real_data, refusal):
    assert "--header" in refusal(real_data / "spambase.data")
    message = refusal(real_data / "adult.data", test_data=real_data / "adult.test")
    assert "'<=50K', '>50K'" in message and "'<=50K.', '>50K.'" in message


@pytest.mark.parametrize(
    ("name", "normalization", "C", "gamma", "published"),
    [
        ("svmguide1", "none", 1, "auto", 0.66925),
        ("svmguide1", "minmax-symmetric", 1, "auto", 0.9615),
        ("svmguide1", "minmax-symmetric", 2, 2, 0.96875),
        ("svmguide4", "minmax-symmetric", 2048, 0.03125, 0.894231),
    ],
)
def test_the_libsvm_guide_within_two_rows(real_data, name, normalization, C, gamma, published):
    rows = split(read(Source(real_data / name, real_data / f"{name}.t")), "all", 0)
    data = prepare(rows, "none", normalization, 1, "float64", 0)
    predicted = SVC(C=C, gamma=gamma).fit(data.X_train, rows.y_train).predict(data.X_test)
    assert abs(sum(predicted == rows.y_test) - round(published * len(predicted))) <= 2
