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
