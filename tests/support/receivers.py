"""A webhook on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhook(ThreadingHTTPServer):
    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.messages, self.beats, self.refused = [], 0, 0
        self.is_down = False
        self.refuses = lambda body: False
        self.address = f"{host}:{self.server_port}"

    def about(self, device):
        return [message for message in self.messages if device in message["title"]]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if is_refused := self.server.is_down or self.server.refuses(body):
            self.server.refused += 1
        else:
            message = json.loads(body) if body.startswith(b"{") else {"file": body}
            self.server.messages.append(message | {"at": time.perf_counter(), "headers": self.headers})
        self.answer(400 if is_refused else 200)

    def do_GET(self):
        self.server.beats += 1
        self.answer()

    def answer(self, status=200):
        self.send_response(503 if self.server.is_down else status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass
