import jax
import numpy as np
import pytest

from vedette.papers.floor_networks import FloorNetwork


@pytest.mark.slow
@pytest.mark.parametrize("concatenated", [False, True])
@pytest.mark.parametrize("skips", [False, True])
def test_each_form_is_wired_as_the_paper_says(skips, concatenated):
    network, views = FloorNetwork(skips, concatenated, width=5), np.zeros((1, 16, 32, 4), np.float32)
    logits, variables = jax.eval_shape(lambda: network.init_with_output(jax.random.key(0), views, False))
    inputs = {name: own["kernel"].shape[-2] for name, own in variables["params"].items() if "kernel" in own}
    encoders = {"colour": 3, "depth": 1} if concatenated else {"both": 4}

    assert logits.shape == (1, 16, 32, 2)
    assert len(inputs) == 4 * len(encoders) + 4 + 1
    assert {name: inputs[f"{name}0"] for name in encoders} == encoders
    assert inputs["decoder3"] == 20 * len(encoders) * (1 + skips)
    assert inputs["decoder0"] == 10 + 5 * len(encoders) * skips
