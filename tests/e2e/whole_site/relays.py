"""A relay that refuses, hangs or is unplugged. The real wires reach it, on a loop with the fake clock."""

import asyncio

import httpx
from hypothesis import strategies as st
from hypothesis.stateful import rule

from tests.e2e.whole_site.limits import Limits
from tests.e2e.whole_site.pauses import Pauses
from tests.e2e.whole_site.readings import BAD
from tests.e2e.whole_site.world import MINUTE, SECOND, WHO
from vedette.connect.supervisor import Supervisor
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.features.actuators.wires.wires import Wires
from vedette.features.base import Connections

NAME, SENSOR = "compressor", ("freezer-1", "temperature")
WITHIN = 2 * MINUTE
TURNS = 12
"""A request and its read-back take fewer turns of the event loop than this."""


class Relays(Limits, Pauses):
    """The compressor is to run while the first freezer is too warm."""

    def __init__(self):
        super().__init__()
        self.is_on, self.fault, self.is_stopped = False, None, False
        self.disturbed_ns = None
        """When the relay last failed, mended or was switched by someone else."""
        self._loop = None
        transport = httpx.MockTransport(self._answer)
        self.replace(
            "vedette.features.actuators.wires.http.open_client",
            lambda: httpx.AsyncClient(transport=transport),
        )

    def settings(self):
        calls = {word: {"url": f"http://127.0.0.1/{word}"} for word in ("on", "off", "state")}
        limit = self.limits.get(SENSOR[1])
        responses = [{"rule": limit.name, "device": SENSOR[0], "switch": NAME}] if limit else []
        return super().settings() | {
            "actuator": [{"name": NAME, "armed": True, **calls}],
            "response": responses,
        }

    def connect(self):
        async def wires():
            return Wires(self.site.actuators, self.site.store, Connections(Supervisor(), None))

        super().connect()
        self._loop = self.running.enter_context(asyncio.Runner()).get_loop()
        self._loop.time = lambda: (self.now_ns - self.started_ns) / SECOND
        self.running.callback(self._take_turns)
        made = self._loop.run_until_complete(wires())
        self.site.actuators.connect(made, ActuatorSettings, self.config.actuator)

    def work(self):
        super().work()
        for _ in range(2):
            self._take_turns()
            self.site.actuators.step()

    def judge(self):
        super().judge()
        if self.disturbed_ns and self.now_ns < max(self.disturbed_ns, self.started_ns) + WITHIN:
            return
        status = self.site.actuators.statuses[NAME]
        if self.fault:
            assert status.phase != "confirmed", f"A relay that {self.fault} looks well."
            summaries = [member.summary for one in self.incidents() for member in one.members.values()]
            assert any(NAME in one for one in summaries), f"A relay that {self.fault} raises no alert."
        else:
            assert status.phase != "confirmed" or bool(status.position) == self.is_on, (
                "The wrong state is confirmed."
            )
            assert not (self.is_stopped and self.is_on), "The compressor runs though all is stopped."
            assert self.is_on or not self._is_needed(), "The compressor is off though the freezer is warm."

    @rule(fault=st.sampled_from([None, "refuses", "hangs", "is unplugged"]))
    def break_or_mend_relay(self, fault):
        self.fault, self.disturbed_ns = None if self.fault else fault, self.now_ns
        self.is_on &= fault != "is unplugged"
        self.pass_time()

    @rule()
    def press_the_relays_button(self):
        self.is_on, self.disturbed_ns = not self.is_on, self.now_ns
        self.pass_time()

    @rule()
    def warm_up_the_first_freezer(self):
        self.report(SENSOR, BAD)

    @rule()
    def stop_or_resume_all(self):
        (self.site.actuators.resume if self.is_stopped else self.site.actuators.stop_all)(WHO)
        self.is_stopped = not self.is_stopped
        self.pass_time()

    def _is_needed(self):
        """Return whether a reading of the last second is in breach. Later, the sensor may count as silent."""
        if self.is_stopped or self.is_quiet(SENSOR[0], self.now_ns):
            return False
        is_fresh = self.now_ns - self.live_ns.get(SENSOR, 0) == SECOND
        return is_fresh and self.conditions[SENSOR].broken_ns is not None

    def _take_turns(self):
        async def turns():
            for _ in range(TURNS):
                await asyncio.sleep(0)

        self._loop.run_until_complete(turns())

    async def _answer(self, request):
        if self.fault == "hangs":
            await asyncio.Future()
        if self.fault == "is unplugged":
            raise httpx.ConnectError("Nothing listens there.")
        if self.fault == "refuses":
            return httpx.Response(500)
        return httpx.Response(200, stream=httpx.ByteStream(self.obey(request.url.path).encode()))

    def obey(self, path):
        self.is_on = {"/on": True, "/off": False, "/state": self.is_on}[path]
        return "on" if self.is_on else "off"
