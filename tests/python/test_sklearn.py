"""The estimators, as scikit-learn expects them."""

import pickle

import numpy as np
import pytest

pytest.importorskip("sklearn", minversion="1.6")

from sklearn import base, datasets, model_selection, pipeline, preprocessing  # noqa: E402
from sklearn.utils.estimator_checks import parametrize_with_checks  # noqa: E402
from trellis.sklearn import GridClassifier, GridRegressor  # noqa: E402

QUICK = {"model.hidden": 8, "optimizer.lr": [0.03, 0.1], "train.epochs": 50}


@parametrize_with_checks([GridClassifier(QUICK, cv=2), GridRegressor(QUICK, cv=2)])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_a_pipeline_is_cross_validated_in_other_processes():
    x, y = datasets.load_iris(return_X_y=True)
    model = pipeline.make_pipeline(preprocessing.MinMaxScaler(), GridClassifier(threads=1))
    assert model_selection.cross_val_score(model, x, y, cv=2, n_jobs=2).mean() > 0.9


def test_the_best_setting_is_refitted_on_every_row():
    x, y = datasets.make_regression(80, 3, n_targets=2, random_state=0)
    model = GridRegressor(
        QUICK | {"optimizer.lr": [1e-5, 0.1], "model.hidden": [1, 8]}, cv=4, seeds=3
    ).fit(x, y)
    assert (
        model.best_params_ == {"model.hidden": 8, "optimizer.lr": 0.1} and model.score(x, y) > 0.95
    )
    runs = model.results_.runs.query("`model.hidden` == '8'")
    assert model.best_score_ == runs[runs["optimizer.lr"] == 0.1]["validation_loss"].median()
    assert len(runs) == 2 * 4 * 3 and list(model.refit_.runs["seed"]) == [1, 2, 3]
    mean_loss = np.mean(
        [
            np.mean(((model.refit_.predict(x, run) - y) / y.std(0)) ** 2)
            for run in model.refit_.runs["id"]
        ]
    )
    assert mean_loss == pytest.approx(model.refit_.runs["train_loss"].mean(), rel=1e-4)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_frame_may_hold_text_gaps_ids_and_new_categories(plants):
    y = plants.pop("kind")
    plants = plants.assign(id=range(90))
    plants.loc[0, ["height", "soil"]] = None
    model = GridClassifier(QUICK).fit(plants, y, groups=np.arange(90) // 6)
    assert model.score(plants, y) > 0.9 and list(model.classes_) == ["ash", "oak", "yew"]
    assert set(model.results_.runs["dataset.group"]) == {"group"}
    new, gap = plants[:1].assign(soil="sand"), plants[:1].assign(soil=None)
    assert np.array_equal(model.predict_proba(new), model.predict_proba(gap))
    with pytest.raises(ValueError, match="'tall' is not a number"), pytest.warns(UserWarning):
        model.predict(plants[:2].assign(height=["tall", 1]))


def test_a_pickle_outlives_its_files_and_holds_no_data():
    x, y = datasets.make_classification(60, 4, random_state=0)
    model = GridClassifier(QUICK).fit(x, y)
    expected, saved, path = model.predict_proba(x), pickle.dumps(model), model.refit_.path
    del model
    assert not path.exists() and x[7].tobytes() not in saved
    assert np.array_equal(pickle.loads(saved).predict_proba(x), expected)


def test_only_cross_entropy_gives_probabilities():
    model = GridClassifier(QUICK | {"train.loss": "mse"})
    assert not hasattr(model, "predict_proba")
    assert hasattr(base.clone(model).set_params(grid=QUICK), "predict_proba")


@pytest.mark.parametrize("dtype", ["bool", "boolean", "category", "object"])
def test_a_boolean_target_is_predicted_as_booleans(plants, dtype):
    y = (plants.pop("kind") == "ash").astype(dtype)
    model = GridClassifier(QUICK, cv=2).fit(plants, y)
    assert model.predict(plants).dtype == model.classes_.dtype == bool
    assert np.mean(model.predict(plants) == y.to_numpy(bool)) > 0.9


@pytest.mark.parametrize("listed", [None, "f1", ["f1", "recall"]])
def test_the_choosing_metric_need_not_be_listed(listed):
    x, y = datasets.make_classification(60, 4, random_state=0)
    model = GridClassifier(QUICK | {"train.metrics": listed}, cv=2, metric="validation_auc")
    runs = model.fit(x, y).results_.runs
    assert model.best_score_ == runs.groupby("optimizer.lr")["validation_auc"].median().max()
    assert ("validation_f1" in runs) == (listed is not None)


@pytest.mark.parametrize(
    ("keys", "metric", "message"),
    [
        ({"train.loss": ["mse", "cross_entropy"]}, None, "train.loss: .* do not compete"),
        ({"train.loss": ["mse", "mae"]}, "validation_loss", "train.loss: .* do not compete"),
        ({"dataset.scale": ["standard", "none"]}, "validation_accuracy", "different data"),
        ({}, "validation_auk", "did you mean 'auc'"),
        ({}, "validation_rmse", "it is for regression"),
        ({}, "accuracy", "metric='accuracy': .* not a metric"),
        ({}, "test_loss", "must not choose"),
    ],
)
def test_a_search_without_one_best_setting_is_refused_before_it_trains(keys, metric, message):
    x, y = datasets.make_classification(60, 4, random_state=0)
    endless = QUICK | {"train.epochs": 10**11} | keys
    with pytest.raises(ValueError, match=message):
        GridClassifier(endless, cv=2, metric=metric).fit(x, y)


def test_losses_compete_by_a_metric_that_they_share():
    x, y = datasets.make_regression(60, 3, random_state=0)
    model = GridRegressor(QUICK | {"train.loss": ["mse", "mae"]}, cv=2, metric="validation_rmse")
    assert list(model.fit(x, y).cv_results_["rank"]) == [1, 2, 3, 4]
