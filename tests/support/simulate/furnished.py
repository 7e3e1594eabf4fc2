"""Furnished rooms in colour and depth, as a folder for the example `floor-segmentation`.

`python -m tests.support.simulate.furnished FOLDER` writes them.
"""

import math
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace
from PIL import Image

from tests.support.simulate.depth import Block, render_depth, trace, with_floor
from vedette.core.arrays import Bytes, Floats
from vedette.vision.depth import DepthCamera

CAMERA = DepthCamera(56, 56, 31.5, 23.5, height_m=1.0, pitch_deg=25)


class Room(NamedTuple):
    blocks: list[Block]
    edge_m: float
    drop_m: float
    colours: Floats
    """A row for each solid of `with_floor`."""
    tile_m: float

    def seen_from(self, ahead_m: float, right_m: float) -> "Room":
        blocks = [
            block._replace(ahead=np.subtract(block.ahead, ahead_m), right=np.subtract(block.right, right_m))
            for block in self.blocks
        ]
        return self._replace(blocks=blocks, edge_m=self.edge_m - ahead_m)


def random_room(random: np.random.Generator, with_step: float) -> Room:
    """Three walls, boxes, and tables on thin legs. `with_step` is the chance of a step down."""
    far_m, left_m, right_m = random.uniform([2.5, -2.5, 0.8], [5, -0.8, 2.5])
    walls = [Block((far_m, 9)), Block((-9, 9), (-9, left_m)), Block((-9, 9), (right_m, 9))]
    things = [[wall._replace(up=(-9, 9)) for wall in walls]]
    for _ in range(random.integers(3, 8)):
        ahead, right = random.uniform([1, left_m], [far_m, right_m - 0.3])
        if random.random() < 0.4:
            deep, wide, high = random.uniform([0.4, 0.4, 0.4], [0.9, 1.2, 0.8])
            legs = [
                Block((along, along + 0.04), (across, across + 0.04), (-9, high))
                for along in (ahead, ahead + deep - 0.04)
                for across in (right, right + wide - 0.04)
            ]
            things.append([Block((ahead, ahead + deep), (right, right + wide), (high, high + 0.04)), *legs])
        else:
            deep, wide, high = random.uniform([0.1, 0.1, 0.06], [0.8, 0.9, 0.9])
            things.append(
                [Block((ahead, ahead + deep), (right, right + wide), (-9, high), random.random() < 0.15)]
            )
    blocks = [block for thing in things for block in thing]
    colours = random.uniform(0.2, 0.9, (1 + len(things), 3)).repeat([2, *map(len, things)], axis=0)
    colours[2:][[block.dark for block in blocks]] = 0.05
    edge_m = random.uniform(1.2, 2.4) if random.random() < with_step else math.inf
    return Room(blocks, edge_m, random.uniform(0.1, 0.5), colours, random.uniform(0.2, 0.8))


def render_colour(camera: DepthCamera, room: Room, random: np.random.Generator) -> Bytes:
    """Flat colours and a tiled floor, lit from above and dimmer with distance. Nothing casts a shadow."""
    solids = with_floor(room.blocks, room.edge_m, room.drop_m)
    rays, depth_m, nearest = trace(camera, solids)
    points_m = rays * depth_m[..., None] + [0, 0, camera.height_m]
    faces_up = np.isclose(points_m[..., 2], np.array([solid.up[1] for solid in solids])[nearest])
    dark_tile = (nearest < 2) & ((points_m[..., :2] // room.tile_m).sum(axis=-1) % 2 == 1)
    light = random.uniform(0.6, 1.2) * np.where(faces_up, 1, 0.75) * np.where(dark_tile, 0.85, 1)
    colour = room.colours[nearest] * (light / (1 + 0.1 * depth_m))[..., None]
    return (255 * (colour + random.normal(0, 0.02, colour.shape)).clip(0, 1)).astype(np.uint8)


def write_rooms(folder, rooms=240, views=3, camera=CAMERA, with_step=0.25, seed=0):
    """Write each room's views, from a mounting that is up to 5 degrees and 2 cm off what `camera` says."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    (folder / "camera.toml").write_text(
        "".join(f"{key} = {value}\n" for key, value in asdict(camera).items())
    )
    for number in range(rooms):
        (scene := folder / f"room-{number}").mkdir()
        room = random_room(random, with_step)
        for view in range(views):
            seen = room.seen_from(*random.uniform(-0.5, 0.5, 2))
            height_m, pitch_deg = random.uniform(-1, 1, 2) * [0.02, 5] + [camera.height_m, camera.pitch_deg]
            mounted = replace(camera, height_m=height_m, pitch_deg=pitch_deg)
            depth_m, floor = render_depth(
                mounted, seen.blocks, random, edge_m=seen.edge_m, drop_m=seen.drop_m
            )
            Image.fromarray(render_colour(mounted, seen, random)).save(scene / f"{view}.png")
            Image.fromarray(np.nan_to_num(depth_m * 1000).astype(np.uint16)).save(scene / f"{view}.depth.png")
            Image.fromarray(floor).save(scene / f"{view}.floor.png")


if __name__ == "__main__":
    write_rooms(Path(sys.argv[1]))
