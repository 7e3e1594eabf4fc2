"""The two ways to find the floor, as they are saved: by a plane, and by a network."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray
from PIL import Image

from vedette.core.arrays import Floats32
from vedette.core.extensions import needing
from vedette.vision.depth import DepthCamera
from vedette.vision.floor import RANGE_M, Floor, Surface, find_floor
from vedette.vision.pictures import resize
from vedette_floors.views import Example, View

if TYPE_CHECKING:
    from vedette.papers.floor_networks import FloorNetwork

PLANE = "plane"
NETWORKS = ("unet-concatenated", "unet-fusion", "segnet-concatenated", "segnet-fusion")


class PlaneModel(Struct, frozen=True, tag_field="kind", tag="floor-plane"):
    camera: DepthCamera

    def find(self, view: View) -> Floor:
        return find_floor(view.depth_m, self.camera)


class NetworkModel(Struct, frozen=True, tag_field="kind", tag="floor-network"):
    camera: DepthCamera
    method: str
    width: int
    columns: int
    """Views are scaled to this many columns, and to the multiple of 16 rows that is nearest to 4:3."""
    weights: dict[str, np.ndarray] = {}

    def fitted(
        self,
        training: Iterable[Example],
        validation: Iterable[Example],
        epochs: int,
        progress: Callable[[float], None],
    ) -> "NetworkModel":
        with needing("neural"):
            from vedette.papers.floor_networks import fit
        weights = fit(self._network(), self._arrays(training), self._arrays(validation), epochs, progress)
        return structs.replace(self, weights=weights)

    def find(self, view: View) -> Floor:
        """Whatever the network says, a pixel without depth stays unknown: it may be a stairwell."""
        with needing("neural"):
            from vedette.papers.neural import run
        logits = run(self._network(), self.weights, self._inputs(view)[None])[0]
        is_floor = _scaled(logits[..., 1] - logits[..., 0], view.depth_m.shape, Image.Resampling.BILINEAR) > 0

        # The network gives no plane, so the mounting tells a drop from an obstacle, and where its edge is.
        rays, height_m = self.camera.rays(view.depth_m.shape), self.camera.height_m
        points_m = rays * view.depth_m[..., None] + [0, 0, height_m]
        ground_m = rays[..., :2] * height_m / np.where(rays[..., 2:] < 0, -rays[..., 2:], np.nan)
        surfaces = np.select(
            [np.isnan(view.depth_m), is_floor, points_m[..., 2] < 0],
            [Surface.UNKNOWN, Surface.FLOOR, Surface.DROP],
            Surface.OBSTACLE,
        )
        return Floor(surfaces.astype(np.uint8), points_m, ground_m, view.depth_m)

    @property
    def _shape(self) -> tuple[int, int]:
        return 16 * round(self.columns * 3 / 4 / 16), self.columns

    def _network(self) -> "FloorNetwork":
        from vedette.papers.floor_networks import FloorNetwork

        family, form = self.method.split("-")
        return FloorNetwork(family == "unet", form == "concatenated", self.width)

    def _inputs(self, view: View) -> Floats32:
        depth = _scaled(np.nan_to_num(view.depth_m / RANGE_M), self._shape)
        return np.dstack([resize(view.colour, *self._shape) / 255, depth]).astype(np.float32)

    def _arrays(self, examples: Iterable[Example]) -> tuple[Floats32, NDArray[np.int32]]:
        small = [(self._inputs(view), _scaled(floor, self._shape)) for view, floor in examples]
        inputs, floors = map(np.stack, zip(*small, strict=True))
        return inputs, floors.astype(np.int32)


FloorModel = PlaneModel | NetworkModel


def _scaled(
    values: NDArray[Any], shape: tuple[int, ...], how: Image.Resampling = Image.Resampling.NEAREST
) -> Floats32:
    """Scale by picking pixels, unless told otherwise. A mean across an edge or a hole is no real depth."""
    return np.asarray(Image.fromarray(values.astype(np.float32)).resize((shape[1], shape[0]), how))
