"""The paper's network: one hidden layer of sigmoids, fitted to the squared error by back-propagation."""

from typing import Any

from flax import linen


class Perceptron(linen.Module):
    hidden: int
    outputs: int

    @linen.compact
    def __call__(self, inputs: Any, training: bool) -> Any:
        hidden = linen.sigmoid(linen.Dense(self.hidden, name="hidden")(inputs))
        return linen.sigmoid(linen.Dense(self.outputs, name="output")(hidden))


def squared_error(outputs: Any, targets: Any) -> Any:
    return ((targets - outputs) ** 2).sum(axis=1) / 2
