"""A stand-in for Home Assistant, with the messages of its release 2025.4."""

import json
from datetime import datetime

from websockets.asyncio.server import broadcast, serve

TOKEN = "a-long-lived-token"


class Core:
    def __init__(self):
        self.attributes, self.changes, self.devices, self.homes = {}, {}, {}, {}
        self.hours, self.port = {}, 0
        self._subscribers = {}

    async def start(self):
        self._server = await serve(self._talk, "127.0.0.1", self.port)
        self.port = self._server.sockets[0].getsockname()[1]

    async def stop(self):
        self._server.close()
        await self._server.wait_closed()

    async def set(self, id_, state, time_s):
        known = id_ in self.changes
        self.changes.setdefault(id_, []).append((time_s, state))
        event = {"c": {id_: {"+": {"s": state, "lc": time_s}}}} if known else {"a": {id_: self._state(id_)}}
        for socket, subscription in self._subscribers.items():
            broadcast([socket], json.dumps({"id": subscription, "type": "event", "event": event}))

    def _state(self, id_):
        time_s, state = self.changes[id_][-1]
        return {"s": state, "a": self.attributes.get(id_, {}), "c": "context", "lc": time_s}

    async def _talk(self, socket):
        assert socket.request.path == "/api/websocket"
        await socket.send(json.dumps({"type": "auth_required", "ha_version": "2025.4.4"}))
        if json.loads(await socket.recv()) != {"type": "auth", "access_token": TOKEN}:
            await socket.send(json.dumps({"type": "auth_invalid", "message": "Invalid access token"}))
            return
        await socket.send(json.dumps({"type": "auth_ok", "ha_version": "2025.4.4"}))
        async for text in socket:
            command = json.loads(text)
            result = {"id": command["id"], "type": "result", "success": True, "result": self._result(command)}
            await socket.send(json.dumps(result))
            if command["type"] == "subscribe_entities":
                self._subscribers[socket] = command["id"]
                event = {"a": {id_: self._state(id_) for id_ in self.changes}}
                await socket.send(json.dumps({"id": command["id"], "type": "event", "event": event}))

    def _result(self, command):
        match command["type"]:
            case "config/entity_registry/list_for_display":
                return {
                    "entities": [{"ei": id_, "pl": "zha", "di": home} for id_, home in self.homes.items()]
                }
            case "config/device_registry/list":
                return [
                    {"id": id_, "name": "ZG-227", "name_by_user": name, "identifiers": [["mqtt", id_]]}
                    for id_, name in self.devices.items()
                ]
            case "history/history_during_period":
                start, end = (datetime.fromisoformat(command[key]) for key in ("start_time", "end_time"))
                found = {
                    id_: [
                        {"s": state, "lu": time_s}
                        for time_s, state in self.changes[id_]
                        if start.timestamp() < time_s < end.timestamp()
                    ]
                    for id_ in command["entity_ids"]
                }
                return {id_: rows for id_, rows in found.items() if rows}
            case "recorder/statistics_during_period":
                start, end = (datetime.fromisoformat(command[key]) for key in ("start_time", "end_time"))
                found = {
                    id_: [
                        {"start": time_s * 1000, "end": (time_s + 3600) * 1000, "mean": mean}
                        for time_s, mean in self.hours.get(id_, ())
                        if start.timestamp() <= time_s < end.timestamp()
                    ]
                    for id_ in command["statistic_ids"]
                }
                return {id_: rows for id_, rows in found.items() if rows}
        return None
