"""Reads one gauge, in any photo of the view in which it was marked."""

import numpy as np

from vedette.core.errors import InputError
from vedette.vision.gauges.dial import Dial
from vedette.vision.gauges.finder import Finder, UnreadableError
from vedette.vision.gauges.gap import Gap
from vedette.vision.gauges.level import Level
from vedette.vision.gauges.marking import Kind, Marking, Measurement
from vedette.vision.gauges.outline import Outline
from vedette.vision.gauges.view import View, Window, check_light
from vedette.vision.pictures import Picture

FINDERS: dict[Kind, type[Finder]] = {"dial": Dial, "level": Level, "gap": Gap, "outline": Outline}
SHORTEST_SCALE = 24
"""In pixels: the length of a scale, or the radius of a dial."""


class GaugeReader:
    """It keeps nothing from one photo to the next, so any thread may use it.

    reader = GaugeReader(photo, Marking("level", ((0.5, 0.6),), ((0.5, 0.9, 0), (0.5, 0.1, 200))))
    litres = reader.read(later_photo).value
    """

    def __init__(self, marked: Picture, marking: Marking) -> None:
        """Raise InputError if the marks don't show a gauge that can be read in the marked photo itself."""
        kind, (height, width) = FINDERS[marking.kind], marked.shape[:2]
        marks, known = (np.array(spots) @ [width, height * 1j] for spots in (marking.marks, marking.known))
        if abs(known[-1] - (marks[0] if marking.kind == "dial" else known[0])) < SHORTEST_SCALE:
            raise InputError(
                "The scale is too small in the photo. Mark more of it, or move the camera closer."
            )
        self._marking, self._window = marking, Window(marked, *kind.extent(marks, known))
        check_light(part := self._window.of(marked))
        marks, known = map(self._window.points, (list(marking.marks), marking.known))
        self._finder = kind(part.astype(np.float32), marks, known, marking.values)
        self._view = View(marked, self._window, self._finder.moves)
        self.guide = self._window.spots(self._finder.guide, np.eye(3))
        if reason := self.read(marked).reason:
            raise InputError(f"With these marks, {reason}. Check them, or choose another photo.")

    def read(self, picture: Picture) -> Measurement:
        try:
            pixels, pose = self._view.lined_up(picture)
            value, trace = self._finder.find(pixels)
        except UnreadableError as error:
            return Measurement(None, str(error))
        return Measurement(self._marking.rounded(float(value)), "", tuple(self._window.spots(trace, pose)))
