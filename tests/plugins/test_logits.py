"""A loss that takes logits is not given outputs that are squashed already."""

import pytest

GRID = """
    [dataset]
    type = csv
    path = t.csv
    [model]
    type = mlp
    output_activation = {activation}
    [optimizer.sgd]
    [train]
    loss = {loss}
    epochs = 2
"""


def experiment(trellis, classes, activation, loss):
    trellis.write("t.csv", "x,y\n" + "".join(f"{x / 7},{'abc'[x % classes]}\n" for x in range(30)))
    return GRID.format(activation=activation, loss=loss)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["cross_entropy", "binary_cross_entropy"])
@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "softsign", "sin", "gaussian"])
def test_squashing_twice_is_refused(trellis, classes, activation, loss):
    message = trellis.refusal(experiment(trellis, classes, activation, loss))
    assert "takes logits" in message and "output_activation" in message


def test_what_counts_is_how_sure_a_class_can_get(trellis):
    def formula(expression):
        text = experiment(trellis, 3, "formula", "cross_entropy")
        return text, f"--set=model.output_activation.expression={expression}"

    # The softmax of 1, 0, 0 is e / (e + 2).
    assert "only 0.58" in trellis.refusal(*formula("1 / (1 + exp(-x))"))
    trellis.run(*formula("30 * tanh(x / 30)"))
    assert "only 0.50" in trellis.refusal(experiment(trellis, 3, "relu", "binary_cross_entropy"))
    trellis.run(experiment(trellis, 3, "relu", "cross_entropy"))
    trellis.run(experiment(trellis, 3, "sigmoid", "mse"))
