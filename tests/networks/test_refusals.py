"""A network that cannot be trained is refused before the first run, with the cause and the cure."""

import pytest
from conftest import BUILD
from networks.stacks import experiment, write_data


@pytest.mark.parametrize(
    "layers, words",
    [
        ("conv1d(4, 3) flatten dense", ["layer 0", "[time, channel]", "[42]", "reshape(42, 1)"]),
        ("dense(784) conv2d(4, 3) flatten dense", ["layer 1", "[784]", "reshape(28, 28, 1)"]),
        ("dense(48) conv2d(4, 3) flatten dense", ["reshape(4, 4, 3)"]),
        ("reshape(7, 6, 1) gru(3) last dense", ["[7, 6, 1]", "reshape(42, 1)"]),
        ("reshape(7, 7, 1) flatten dense", ["[7, 7, 1] has 49", "[42]"]),
        ("reshape(2.5, 3) dense", ["whole numbers"]),
        ("reshape(6, 7) conv1d(4, 4, dilation=2) last dense", ["spans 7", "[6, 7]", "padding"]),
        ("reshape(6, 7) attention(2) last dense", ["heads", "[6, 7]"]),
        ("residual(dense(5)) dense", ["[42] into [5]", "dense(42)"]),
        ("residual(relu max_pool(2)) dense", ["layer 2", "max_pool(2)", "reshape(42, 1)"]),
        ("dense(5)", ["[5]", "[3]", "end with `dense`"]),
        ("reshape(6, 7) dense", ["[6, 3]", "[3]", "flatten dense"]),
        ("dense(5) dense(tie=2)", ["no matrix 2"]),
        ("dense(5) dense(4) dense(tie=1)", ["[42, 5]", "[4]"]),
        ("dense(5) dense(7, tie=1) dense", ["42 units"]),
        ("dense(5) relu(lr_scale=2) dense", ["no weights", "lr_scale"]),
        ("dense(5) snake(learn=b) dense", ["no real parameter 'b'", "it has: a"]),
        ("dense(5) snake(learn=a, learn_each=a) dense", ["both"]),
        ("dense(5) step dense", ["step has no gradient"]),
        ("reshape(14, 3) mean", ["no weights"]),
        ("embedding(4) mean dense", ["whole numbers from 0"]),
        ("dense(4) embedding(4) mean dense", ["only `reshape`"]),
        ("embedding(4, count=6) mean dense", ["token 6", "count=6"]),
        ("dnse(4) dense", ["did you mean 'dense'"]),
        ("dense(unit=4) dense", ["did you mean 'units'"]),
        ("dense(4 relu dense", ["("]),
        ("repeat(1000000000, dense(2)) dense", ["10000"]),
        ("dense(100000) dense(100000) dense", ["limit"]),
        ("repeat(3, dense(9000)) dense", ["weights", "limit"]),
        ("reshape(42, 1) conv1d(9, 1, padding=999999999) mean dense", ["limit"]),
    ],
)
def test_networks_that_do_not_fit(trellis, layers, words):
    write_data(trellis.folder, layers if "count" in layers else "")
    message = trellis.refusal(experiment(layers))
    assert "refused.ini:" in message
    assert [word for word in words if word not in message] == []


def test_a_network_too_large_for_memory(trellis):
    write_data(trellis.folder, "")
    layers = "reshape(42, 1) conv1d(1, 1, padding=400000000) repeat(3000, relu) mean dense"
    assert "GB of memory" in trellis.refusal(experiment(layers))


@pytest.mark.parametrize("batch", [1, 11, 22])
def test_batch_statistics_need_two_rows_in_every_batch(trellis, batch):
    write_data(trellis.folder, "")
    message = trellis.refusal(experiment("batch_norm dense", train=f"batch = {batch}"))
    assert "a batch of one row" in message


def test_a_model_has_at_most_one_list_of_layers(trellis):
    text = "[dataset.xor]\n[model.two_lists]\n[optimizer.sgd]\n[train]\nepochs = 1"
    message = trellis.refusal(text, "--plugin-path", BUILD / "test_plugins/calls_two_lists")
    assert "only one `Calls` parameter" in message
