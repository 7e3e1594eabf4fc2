"""The paper's network. It reads a panel's second instant by instant, and a mat's frame from head to foot."""

from typing import Any

from flax import linen


class StackedLstm(linen.Module):
    classes: int
    hidden: int = 50

    @linen.compact
    def __call__(self, steps: Any, training: bool) -> Any:
        for name in ("lower", "upper"):
            steps = linen.RNN(linen.OptimizedLSTMCell(self.hidden, name=name))(steps)
        return linen.Dense(self.classes, name="positions")(steps[:, -1])
