"""The door through which photos enter. Each is stored first, and judged from there in the background."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from hashlib import sha256
from typing import Protocol, TypeVar

from vedette.alerts.events import IsMinor, Raising
from vedette.core.batch import NO_TIME, Reject
from vedette.core.errors import BusyError, InputError, NotFoundError, VedetteError
from vedette.core.events import Question
from vedette.core.times import MICROSECOND
from vedette.core.worker import Worker, thread_pool
from vedette.engine.events import VerdictGiven
from vedette.engine.services import Services
from vedette.features.cameras.gauges.service import Gauges
from vedette.features.cameras.gauges.settings import GaugeSettings
from vedette.features.cameras.judge import OFTEN, Judge, Judged
from vedette.features.cameras.lineage import Lineage
from vedette.features.cameras.scenes import Scenes
from vedette.features.cameras.settings import SceneSettings, VideoSettings
from vedette.features.cameras.streams import VideoStreams
from vedette.features.cameras.views import is_minor, view_series
from vedette.store.blocks import Block
from vedette.vision.frames import Frame
from vedette.vision.pictures import encode_jpeg, read_picture

log = logging.getLogger(__name__)

T = TypeVar("T")

MOST_WAITING = 2000
UNJUDGED = {"state": "not judged yet"}


class Lens(Protocol):
    """A camera that can be asked for a picture."""

    on_demand: bool
    trouble: str | None

    def fresh(self) -> Future[Frame]: ...

    def look_again(self) -> None:
        """Take another photo soon, to confirm what is new. This is called on the event loop."""


@dataclass(frozen=True)
class IsDevice(Question[bool]):
    """Asks whether a name that has no series is a device's all the same."""

    name: str


class Cameras:
    """Stores photos and has them judged. Any thread may use it."""

    def __init__(self, services: Services) -> None:
        store, intake, events = services.store, services.intake, services.events
        self._store, self._intake, self._alerts, self._clock = store, intake, services.alerts, services.clock
        self.scenes = Scenes(store, self._clock)
        self.gauges = Gauges(services)
        self.streams = VideoStreams(lambda: intake.load)
        self.lenses: dict[str, Lens] = {}
        """The cameras that are linked now, by name."""
        self._lineage = Lineage(services, self.scenes.models)
        self._judge = Judge(services, self.scenes, self._lineage, self.gauges)
        self._configuring = threading.Lock()
        self.worker = Worker("photo judge", self.step)
        self._looks: deque[tuple[Block, Future[Judged]]] = deque()
        self._uploads = deque(store.media.with_facts("photo", UNJUDGED))
        self._taking = threading.Lock()  # Also bounds the memory that unpacking takes.
        self._threads = thread_pool("photos", 2)
        self._reconfigured = True
        self._own: tuple[SceneSettings, ...] | None = None
        self._others: tuple[SceneSettings, ...] = ()
        events.on(IsMinor, lambda asked: is_minor(store, asked.alert))
        events.on(Raising, lambda raising: list(self._judge.attach(raising.alert)))
        events.on(
            VerdictGiven, lambda verdict: self._judge.take_verdict(verdict.alert, verdict.real, verdict.who)
        )

    @property
    def waiting(self) -> int:
        """Return how many photos are stored and not yet judged."""
        return len(self._looks) + len(self._uploads)

    def configure(
        self, scenes: tuple[SceneSettings, ...], gauges: tuple[GaugeSettings, ...], video: VideoSettings
    ) -> None:
        self.gauges.configure(gauges)
        self._own, self.streams.admission.capacity_mbit_per_s = scenes, video.bandwidth
        self.teach_too(self._others)

    def teach_too(self, scenes: Iterable[SceneSettings]) -> None:
        """Have scenes learned here that the settings don't name, in place of any given before."""
        with self._configuring:
            self._others = tuple(scenes)
            every = tuple({scene.key: scene for scene in (*self._others, *(self._own or ()))}.values())
            try:
                if self._own is not None:
                    self._lineage.follow(every)
            except (VedetteError, OSError) as error:
                log.error("Renamed scenes are followed at the next change of settings or start. %s", error)
            self.scenes.configure(every)
        self._reconfigured = True
        self.worker.wake()

    def scene_here(self, camera: str, name: str) -> SceneSettings:
        """Return a scene for a request, which is sent on if the camera is another partition's."""
        self._store.partitions.require_home(camera)
        return self.scenes.get(camera, name)

    def is_a_device(self, name: str) -> bool:
        is_known = name in self.lenses or bool(self._store.series.of_device(name))
        return is_known or any(self._store.events.ask(IsDevice(name)))

    def take(
        self, device: str, content: bytes, view: str = "", place: str = "", time_ns: int = NO_TIME
    ) -> Block:
        """Store a photo, to be judged soon. It blocks until the photo is safe; a repeat changes nothing."""
        if self.waiting >= MOST_WAITING:
            raise BusyError(
                "The server has more photos than it can keep up with. Send this one again shortly."
            )
        with self._taking:
            content, kind = _storable(content)
            self._store.series.add(view_series(device, view), by_device_token=True)
            time_ns = self._time_of(device, view, content, time_ns)
            place = place or self._alerts.settings.whereabouts(device)[0]
            photo = self._store.media.put("photo", device, time_ns, content, kind, place, view, UNJUDGED)
            if photo.facts == UNJUDGED:
                self._uploads.append(photo)
        self.worker.wake()
        return photo

    async def look(self, name: str) -> Judged:
        """Take a photo now, store it, and judge it ahead of any backlog. Raises VedetteError if it can't."""
        if (lens := self.lenses.get(name)) is None:
            raise NotFoundError(f'There is no camera "{name}" that Vedette can ask for a photo.')
        try:
            frame = await asyncio.wrap_future(lens.fresh())
        except VedetteError as error:
            raise BusyError(f"No photo could be taken. {error}") from None
        judged = await asyncio.wrap_future(await self.aside(self._keep_look, name, frame))
        if judged.unsettled:
            lens.look_again()
        return judged

    async def aside(self, call: Callable[..., T], *arguments: object) -> T:
        """Run a blocking call in the cameras' threads. In the loop's own, photos would hold up readings."""
        return await asyncio.wrap_future(self._threads.submit(call, *arguments))

    def add_example(self, scene: SceneSettings, content: bytes, label: str, who: str) -> Block:
        """Store a photo to learn from, which says nothing about how things stand now."""
        self.scenes.check_label(scene, label, ["a new one"])
        with self._taking:
            content, kind = _storable(content)
        view = f"{scene.name} examples"
        photo = self._store.media.put("photo", scene.camera, self._clock(), content, kind, view=view)
        self.scenes.label(scene, [photo.id], label, who)
        return photo

    def step(self) -> bool:
        """Judge the next photo, and say whether there was one. While the store is busy, it stays in line."""
        if self._reconfigured:
            self._reconfigured = False
            self._judge.follow_settings(self._clock())
        if not self.waiting or self._intake.busy:
            return False
        if self._looks:
            photo, asked = self._looks[0]
            lens = self.lenses.get(photo.device)
            judged = self._judged(photo, polled=lens is not None and not lens.on_demand)
            self._looks.popleft()
            if asked.set_running_or_notify_cancel():
                asked.set_result(judged)
        else:
            stored = self._store.media.get(self._uploads[0].id)
            if stored and stored.facts == UNJUDGED:
                self._judged(stored, polled=None)
            self._uploads.popleft()
        return True

    def _judged(self, photo: Block, polled: bool | None) -> Judged:
        try:
            judged = self._judge.judge(photo, polled)
        except InputError as error:  # Trying again would fail again, and hold up every other photo.
            self._reject(photo.device, f"it can't be judged: {error}", photo.id)
            if self._store.media.get(photo.id):
                photo = self._store.media.describe(photo.id, {"state": None})
            judged = Judged(photo, {})
        self._store.events.offer(judged)
        return judged

    def _keep_look(self, name: str, frame: Frame) -> Future[Judged]:
        time_ns, content = self._clock() // MICROSECOND * MICROSECOND, frame.jpeg()
        read_picture(content, "What the camera sent")
        place = self._alerts.settings.whereabouts(name)[0]
        photo = self._store.media.put("photo", name, time_ns, content, "image/jpeg", place, "", UNJUDGED)
        self._looks.append((photo, asked := Future[Judged]()))
        self.worker.wake()
        return asked

    def _time_of(self, device: str, view: str, content: bytes, given_ns: int) -> int:
        now_ns = self._clock() // MICROSECOND * MICROSECOND
        if (time_ns := self._intake.time_of_block(device, given_ns)) != NO_TIME:
            return time_ns
        # With no time to go by, the same bytes again are the sender trying again.
        last = self._store.media.latest("photo", device, view)
        again = last and last.digest == sha256(content).hexdigest() and now_ns - last.stored_ns < OFTEN
        return last.time_ns if last and again else now_ns

    def _reject(self, device: str, reason: str, sample: str) -> None:
        self._intake.rejects.add(device, [Reject("photo", reason, sample, device)], 1, self._clock())


def _storable(content: bytes) -> tuple[bytes, str]:
    """Return the picture to store, and its type. A JPEG or PNG stays as it was sent."""
    picture = read_picture(content, "The body")
    if content.startswith(b"\x89PNG"):
        return content, "image/png"
    return content if content.startswith(b"\xff\xd8") else encode_jpeg(picture, 92), "image/jpeg"
