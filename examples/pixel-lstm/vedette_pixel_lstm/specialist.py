"""Masks as blocks: their surprise becomes a series, which is watched like any other."""

from vedette.core.arrays import Floats
from vedette.core.errors import InputError
from vedette.core.settings import Section
from vedette.signals.specialist import Measure, Observation, Picture, Specialist
from vedette_pixel_lstm.masks import read_mask
from vedette_pixel_lstm.model import MaskModel


class MaskSurprise(Specialist[Section]):
    models = (MaskModel,)

    _bits: Floats | None = None

    def observe(self, content: bytes, time_ns: int, options: Section) -> Observation:
        if self.model is None:
            raise InputError(
                f'No model of masks is set for {self.name}. Give one in a [[specialist]] with use = "mask".'
            )
        mask = read_mask(content, max(self.model.shape), self.model.shape)
        label, _, self._bits, _ = self.model.judge(mask)
        surprise, coverage = float(self._bits.mean()), 100 * float(mask.mean())
        return Observation(
            [Measure("surprise", surprise), Measure("coverage", coverage, "%")], {"mask": label}
        )

    def picture(self) -> Picture | None:
        if self._bits is None:
            return None
        heat = {"type": "heatmap", "z": self._bits.round(2).tolist(), "zmin": 0, "colorscale": "Viridis"}
        layout = {"yaxis": {"autorange": "reversed", "scaleanchor": "x"}}
        return Picture(
            "Surprise", "The bits of each pixel of the latest mask.", {"data": [heat], "layout": layout}
        )
