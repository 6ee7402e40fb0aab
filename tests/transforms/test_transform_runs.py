"""What holds for every transform: bits, ids, measured weights and refusals."""

import numpy as np
import pytest
from conftest import BUILD
from field import cases
from grids import predict
from networks.stacks import experiment, write_data
from networks.test_groups import FIRST, LAST, MIDDLE, around

GRID = {
    "experiment.seeds": "1..9",
    "dataset.type": "runge",
    "model.type": "mlp",
    "optimizer.type": "adam",
    "optimizer.lr": 0.02,
    "train.epochs": 30,
    "train.batch": 8,
}
CALLS = [
    "cautious",
    "sam(${x})",
    "grokfast(lamb=${x})",
    "gradient_noise(${x})",
    "l1(${x})",
    "lookahead(4, ${x})",
    "shrink_perturb(${1 - x}, ${x / 10})",
    "ema(${1 - x})",
]
STACK = " ".join(CALLS)


def train(trellis, *options, status=0, **keys):
    named = {key.replace("_", ".", 1): value for key, value in keys.items()}
    return trellis.run(cases.experiment(GRID | named), *options, status=status)


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_run_has_the_same_bits_alone_and_among_other_arguments(trellis, precision):
    keys = {"optimizer_transforms": ", ".join([*CALLS, STACK]), "experiment_precision": precision}
    # The largest rate diverges, so that the other runs are repacked.
    varied = {"variables_x": "0.02, 0, 0.1", "optimizer_lr": "0.02, 1e30"}
    packed = train(trellis, "--threads=1", **keys, **varied, train_target_loss=1e-3)
    alone = train(trellis, **keys, variables_x=0.1, experiment_seeds=6, train_target_loss=1e-3)
    assert "diverged" not in alone["status"] and len(set(alone["id"])) == len(CALLS) + 1
    for run, run_id in enumerate(alone["id"]):
        twin = list(packed["id"]).index(run_id)
        assert packed.weights(twin).tobytes() == alone.weights(run).tobytes()


def test_a_large_run_has_the_same_bits_on_several_cores(trellis):
    keys = {"optimizer_transforms": STACK, "variables_x": 0.02, "model_hidden": "200x200"}
    runs = [
        train(trellis, f"--threads={count}", **keys, experiment_seeds=1, train_epochs=2)
        for count in (1, 3)
    ]
    assert runs[0].attribute("digest") == runs[1].attribute("digest")


@pytest.mark.parametrize("rule", cases.RULES)
def test_transforms_that_do_nothing_leave_every_rule_as_it_is(trellis, rule):
    write_data(trellis.folder, "")
    idle = "sam(0) grokfast(lamb=0) l1(0) gradient_noise(0) shrink_perturb(1, 0) ema(0)"
    keys = f"type = {rule}\nweight_decay = 0.1\nclip_norm = 0.5\ntransforms = none, {idle}"
    results = trellis.run(experiment(around("lr_scale=0"), optimizer=keys))
    assert (results.weights(0) == results.weights(1)).all()


@pytest.mark.parametrize("rule", ["sgd", "adamw", "schedule_free_adamw"])
def test_no_transform_moves_a_frozen_layer(trellis, rule):
    write_data(trellis.folder, "")
    keys = f"type = {rule}\ntransforms = {STACK}\n[variables]\nx = 0.1"
    results = trellis.run(experiment(around("lr_scale=0"), epochs="0, 3", optimizer=keys))
    moved = results.weights(1) != results.weights(0)
    assert moved[FIRST].all() and moved[LAST].all() and not moved[MIDDLE].any()


def test_the_point_of_a_rules_gradient_moves_with_the_weights(trellis):
    """With beta1 = 1 that point is the weights themselves, so each batch has their loss."""
    results = train(
        trellis,
        optimizer_type="schedule_free_adamw",
        optimizer_beta1=1,
        optimizer_transforms="cautious shrink_perturb(0.9, 0.1)",
        train_batch="full",
        train_record="batch_loss(1)",
        train_record_every=1,
    )
    before = results["trajectories/train_loss"][:, :-1]
    np.testing.assert_allclose(results["trajectories/batch_loss"][:, 1:], before, rtol=1e-12)


def test_the_second_gradient_has_the_first_ones_dropout_masks(trellis):
    write_data(trellis.folder, "")
    layers = "dense(9) batch_norm tanh dropout(0.5) dense"
    results = trellis.run(experiment(layers, optimizer="type = adam\ntransforms = none, sam(0)"))
    assert results.weights(0).tobytes() == results.weights(1).tobytes()
    assert len(set(results["metrics/train_loss"])) == 1


def test_the_average_is_what_is_stored_watched_and_predicted_with(trellis):
    keys = {"experiment_seeds": 1, "train_batch": "full", "train_record": "weights"}
    keys |= {"train_record_every": 1, "train_epochs": 200, "optimizer_lr": 0.1}
    plain = train(trellis, **keys)
    averaged = train(trellis, **keys, optimizer_transforms="ema(0.9)")
    history = plain.ragged("outputs/weight_history").reshape(201, -1)
    for step in range(2, len(history)):
        history[step] = 0.9 * history[step - 1] + 0.1 * history[step]
    np.testing.assert_allclose(averaged.ragged("outputs/weight_history"), history.ravel(), 0, 1e-12)

    x = np.linspace(-1, 1, 21)
    errors = predict(trellis, averaged, x[:, None])[:, 0] - 1 / (1 + 25 * x**2)
    curve = averaged["trajectories/train_loss"][0]
    assert np.mean(errors**2) == pytest.approx(curve[-1], rel=1e-6)
    target = curve[150] * 1.000001
    stopped = train(trellis, **keys, optimizer_transforms="ema(0.9)", train_target_loss=target)
    assert stopped["metrics/epochs"][0] == np.argmax(curve <= target)

    keys |= {"dataset_validation": 0.3, "train_patience": 3}
    patient = train(trellis, **keys, optimizer_transforms="ema(0.9)")
    watched = patient["trajectories/validation_loss"][0]
    assert patient["metrics/validation_loss"][0] == np.nanmin(watched)
    assert patient["metrics/epochs"][0] == np.nanargmin(watched) + 3


def test_the_defaults_stay_out_of_the_id(trellis):
    plain = train(trellis, experiment_seeds=1)
    keys = {"optimizer_transforms": "none, sam, sam(rho=0.1)", "optimizer_decay": "all, matrices"}
    varied = train(trellis, experiment_seeds=1, **keys)
    assert varied["id"][0] == plain["id"][0] and len(set(varied["id"])) == 6
    spelled = train(trellis, experiment_seeds=1, optimizer_transforms="SAM( 5e-2 )")
    assert spelled["id"][0] == varied["id"][2]
    assert "transform/sam" in varied.attribute("fingerprints")


@pytest.mark.parametrize("rule", cases.RULES)
def test_exempting_biases_from_no_decay_changes_no_rule(trellis, rule):
    keys = {"optimizer_type": rule, "optimizer_decay": "all, matrices", "experiment_seeds": 1}
    results = train(trellis, **keys, optimizer_weight_decay=0)
    assert results.weights(0).tobytes() == results.weights(1).tobytes()


@pytest.mark.parametrize("rule", sorted(set(cases.RULES) - {"muon", "soap"}))
def test_no_rule_decays_a_bias_that_is_exempt(trellis, rule):
    """Behind a factor of 0 there is no gradient, so only decay moves a weight."""
    write_data(trellis.folder, "")
    keys = f"type = {rule}\nweight_decay = 0.1\ndecay = all, matrices"
    results = trellis.run(experiment("dense(5) scale(0) dense", epochs="0, 2", optimizer=keys))
    everything, matrices = (results.weights(run) != results.weights(0) for run in (1, 3))
    assert everything[:215].all() and matrices[:210].all() and not matrices[210:215].any()


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"optimizer.transforms": "ema(0.9) ema"}, "at position 1: only one transform"),
        ({"optimizer.transforms": "sam(-1)"}, "rho = -1"),
        ({"optimizer.transforms": "lookahed"}, "did you mean 'lookahead'"),
        ({"optimizer.type": "lbfgs", "optimizer.transforms": "sam"}, "a solver takes none"),
    ],
)
def test_refusals(trellis, keys, reason):
    grid = {"dataset.type": "runge", "model.type": "mlp", "optimizer.type": "sgd"}
    assert reason in trellis.refusal(cases.experiment(grid | {"train.epochs": 1} | keys))


@pytest.mark.parametrize(
    ("slip", "failed"),
    [
        ("none", set()),
        ("idle", {"effect"}),
        ("leak", {"lanes"}),
        ("static", {"reset", "lanes", "checkpoints"}),
        ("normalise", {"rules", "extreme weights"}),
        ("precision", {"float32"}),
        ("shape", {"rules"}),
    ],
)
def test_check_finds_a_slip_in_a_transform(trellis, slip, failed):
    call = f"faulty_transform({slip})"
    done = trellis("check", call, "--plugin-path", BUILD / "tests/faulty", status=int(bool(failed)))
    lines = [line for line in done.stdout.splitlines() if "FAILED" in line]
    assert {line.split("FAILED")[0].strip() for line in lines} == failed
