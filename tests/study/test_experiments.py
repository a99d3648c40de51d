"""What each preset claims to show, checked by running it."""

import numpy as np
import pytest

import gpubench
from gpubench.data.scalers import make_scaler
from gpubench.measure.diagnosis import describe_features
from gpubench.results.accuracy import best_normalization
from gpubench.results.collapse import collapses
from gpubench.results.speed import growth


@pytest.fixture(scope="module")
def run_preset(tmp_path_factory):
    def run(name, **overrides):
        study = gpubench.Study.load(name, **overrides)
        return gpubench.run(study, tmp_path_factory.mktemp(name), quiet=True)

    return run


def mean(frame, column="accuracy", **setting):
    for axis, value in setting.items():
        frame = frame[frame[axis] == value]
    assert len(frame) == frame["seed"].nunique() > 0
    assert (frame["status"] == "ok").all()
    return frame[column].mean()


def test_scale_changes_rbf_unless_gamma_follows_and_hardly_changes_linear(run_preset):
    frame = run_preset("scale-effect", C=1)
    columns = [("none", 1), ("minmax", 1), ("minmax", 50), ("minmax", 300)]

    def row(columns, **setting):
        return [mean(frame, normalization=name, scale=scale, **setting) for name, scale in columns]

    # The references are scikit-learn's means over ten other draws, which vary by 0.008.
    assert row(columns, kernel="linear") == pytest.approx([0.721, 0.719, 0.721, 0.721], abs=0.02)
    assert row(columns, gamma=1) == pytest.approx([0.505, 0.722, 0.622, 0.518], abs=0.02)
    assert row(columns[1:], gamma="1/scale^2") == pytest.approx(
        [mean(frame, scale=1, normalization="minmax", gamma=1)] * 3, abs=1e-3
    )


def test_scaling_by_s_is_multiplying_c_by_s_squared_which_libsvm_pays_for(tmp_path):
    study = gpubench.Study(
        size=500,
        normalization="minmax",
        kernel="linear",
        backend="sklearn",
        grid=[{"C": [1, 50**2]}, {"scale": 50}],
    )
    frame = gpubench.run(study, tmp_path, quiet=True)
    assert mean(frame, "objective", scale=50) * 50**2 == pytest.approx(
        mean(frame, "objective", C=50**2), rel=1e-3
    )
    assert mean(frame, "iterations", scale=50) > 50 * mean(frame, "iterations", scale=1, C=1)


def test_units_matter_on_raw_data_and_not_after_normalization(run_preset):
    frame = run_preset("units", seed=[0, 1])
    raw = {"normalization": "none", "distortion": "units:1:1000"}
    assert mean(frame, **raw) < mean(frame, normalization="none", distortion="none") - 0.1
    assert mean(frame, "dominant_share", **raw) > 0.999
    normalized = frame[frame["normalization"] != "none"].groupby(["normalization", "seed"])
    assert normalized["accuracy"].agg(np.ptp).max() == 0
    assert normalized["dominant_share"].agg(np.ptp).max() < 1e-9


def test_days_own_the_distance_between_two_tumours_and_years_do_not():
    tumours = np.array([[1.0, 200.0], [5.0, 100.0]])
    in_days, in_years = (
        describe_features(X, ["size", "age"])["feature_shares"]
        for X in (tumours, tumours / [1, 365])
    )
    assert in_days["age"] == pytest.approx((100 / 100.08) ** 2, abs=1e-4)
    assert in_years["size"] == pytest.approx((4 / 4.01) ** 2, abs=1e-3)


def test_one_outlier_squeezes_all_other_minmax_values():
    heights = np.array([[130.0], [165.0], [170.0], [173.0], [1000.0]])
    assert make_scaler("minmax").fit_transform(heights)[:-1].max() == pytest.approx(43 / 870)


def test_outliers_break_minmax_and_standard_but_not_robust_quantile_or_known_bounds(run_preset):
    frame = run_preset("outliers", seed=[0, 1])
    lost = {
        name: mean(frame, data="moons", normalization=name, distortion="none")
        - mean(frame, normalization=name, distortion="outliers:0.01:1000")
        for name in ("minmax", "standard", "robust", "quantile")
    }
    assert min(lost["minmax"], lost["standard"]) > 0.1
    assert max(lost["robust"], lost["quantile"]) < 0.01
    digits = best_normalization(frame[frame["data"] == "digits"]).set_index("normalization")
    assert digits.loc["divide:16", "behind"] < 0.005


def test_spectra_want_one_range_for_all_bins(run_preset):
    frame = run_preset("spectra", size=100, seed=[0, 1, 2])
    for kernel in ("linear", "rbf"):
        shared = mean(frame, kernel=kernel, normalization="global-minmax")
        assert shared > mean(frame, kernel=kernel, normalization="minmax") + 0.1
        assert shared > mean(frame, kernel=kernel, normalization="standard") + 0.1


@pytest.fixture(scope="module")
def margins(run_preset):
    return run_preset("margins", seed=[0, 1])


def test_a_stray_point_bends_a_hard_margin_and_not_a_soft_one(margins):
    stray = margins[margins["distortion"] != "none"]
    hard, soft = ({"C": C, "loss": "hinge"} for C in (np.inf, 0.1))
    assert mean(stray, "train_accuracy", **hard) == 1 > mean(stray, "train_accuracy", **soft)
    assert mean(stray, **soft) > mean(stray, **hard) + 0.01
    assert mean(margins, data="clusters", distortion="none", **hard) > mean(stray, **hard) + 0.01


def test_on_overlapping_classes_a_hard_margin_is_impossible_or_memorises(margins):
    blobs = margins[margins["data"] == "blobs"]
    assert set(blobs.query("kernel == 'linear' and C == inf")["status"]) == {"inseparable"}
    rbf = blobs.query("kernel == 'rbf' and loss == 'hinge'")
    assert mean(rbf, "train_accuracy", C=np.inf) == 1
    assert mean(rbf, C=np.inf) < mean(rbf, C=1) - 0.03


def test_a_larger_c_narrows_the_margin_and_squared_slack_widens_it(margins):
    clusters = margins.query("data == 'clusters' and distortion == 'none'")
    # The support vectors are the rows on or inside the margin.
    inside = {
        loss: [mean(clusters, "n_support", loss=loss, C=C) for C in (0.1, 1, np.inf)]
        for loss in ("hinge", "squared-hinge")
    }
    assert inside["hinge"][0] > inside["hinge"][1] >= inside["hinge"][2]
    assert inside["squared-hinge"][0] > inside["hinge"][0]


def test_low_gamma_and_degree_underfit_and_high_ones_overfit(run_preset):
    frame = run_preset("kernels", data=["moons", "circles"], seed=[0, 1])
    moons = frame[frame["data"] == "moons"]
    for kernel, axis, values in ("rbf", "gamma", (0.01, 1, 100)), ("poly", "degree", (1, 3, 9)):
        settings = [{"kernel": kernel, axis: value} for value in values]
        test = [mean(moons, **setting) for setting in settings]
        training = [mean(moons, "train_accuracy", **setting) for setting in settings]
        assert test[0] < test[1] > test[2]
        assert training[0] < training[1] < training[2]
    assert mean(frame, data="circles", kernel="linear") < 0.7
    assert mean(frame, data="circles", degree=2) > 0.9


def test_cpu_vs_gpu_gives_a_growth_exponent_for_each_task_and_rank(run_preset):
    frame = run_preset("cpu-vs-gpu", size=[200, 400], backend="numpy")
    assert (frame["status"] == "ok").all()
    assert set(growth(frame)[["data", "task", "kernel"]].itertuples(index=False, name=None)) == {
        (data, *work)
        for data in ("blobs", "classification:20")
        for work in (("svm", "linear"), ("svm", "rbf"), ("kernel-matrix", "rbf"))
    }


def test_regression_needs_like_units_and_a_tube_as_wide_as_the_noise(run_preset):
    frame = run_preset("regression")
    friedman, sinc = (frame[frame["data"] == name] for name in ("friedman", "sinc"))
    clean = mean(friedman, "r2", normalization="none", distortion="none")
    assert 0.85 < clean < 1 - 1 / 24.8  # the noise has a variance of 1, and the target of 24.8
    assert mean(friedman, "r2", normalization="none", distortion="units:6:100") < 0.25
    restored = mean(friedman, "r2", normalization="standard", distortion="units:6:100")
    assert restored == pytest.approx(clean, abs=0.005)
    assert mean(sinc, "rmse", epsilon=0.3) == pytest.approx(0.05, abs=0.007)  # the noise
    assert mean(sinc, "n_support", epsilon=0.3) < 0.4 * mean(sinc, "n_support", epsilon=0.01)
    assert mean(sinc, "r2", epsilon=2) < 0.4


def test_outlier_detection_needs_like_units_and_an_origin_outside_the_data(run_preset):
    frame = run_preset("novelty")
    rbf, linear = (frame[frame["kernel"] == name] for name in ("rbf", "linear"))
    shrunk = {"distortion": "units:2:0.01", "nu": 0.1}
    assert mean(rbf, "roc_auc", normalization="none", **shrunk) < 0.76
    assert mean(rbf, "roc_auc", normalization="minmax", **shrunk) > 0.92
    for nu in (0.1, 0.3):
        alarms = mean(rbf, "false_alarm_rate", normalization="standard", distortion="none", nu=nu)
        assert alarms == pytest.approx(nu, abs=0.02)
    assert mean(linear, "roc_auc", normalization="standard", distortion="none") == 0.5
    nothing = collapses(frame)
    assert set(nothing["normalization"]) == {"none", "standard"}
    assert nothing["reason"].str.contains("origin lies inside").all()
