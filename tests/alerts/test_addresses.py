"""What a person types for a service reaches that service, by way of the real Apprise."""

import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from apprise.plugins.telegram import NotifyTelegram

from vedette.alerts.addresses import Email, Ntfy, Telegram, Webhook
from vedette.alerts.sending import send_test
from vedette.core.errors import InputError
from vedette.core.settings import Secret


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            self.server.got.append((self.path, self.headers, body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"ok": true}')

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.got, listener.url = [], f"http://127.0.0.1:{listener.server_port}"
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield listener
        listener.shutdown()


@pytest.mark.parametrize("path", ["/", "/api/webhook/Ab-c_d", "/hook/", "/a%2Fb?method=x&sig=a%2Bb%26c&to=1"])
def test_a_webhook_is_called_at_the_very_address_given(receiver, path):
    send_test(Secret(Webhook(f" {receiver.url}{path} ").url()))
    [(called, _, body)] = receiver.got
    assert (called, "This is a test" in body) == (path, True)


def test_ntfy_gets_its_topic_and_token(receiver):
    send_test(Secret(Ntfy("cold-room ", f"{receiver.url}/", "tk_abc").url()))
    [(_, headers, body)] = receiver.got
    assert headers["Authorization"] == "Bearer tk_abc" and '"topic": "cold-room"' in body


def test_telegram_gets_its_token_and_chat(receiver, monkeypatch):
    monkeypatch.setattr(NotifyTelegram, "notify_url", f"{receiver.url}/bot")
    send_test(Secret(Telegram("123456789:AAH3k_x-9", "-100123").url()))
    [(path, _, body)] = receiver.got
    assert path == "/bot123456789:AAH3k_x-9/sendMessage" and '"chat_id": -100123' in body


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_mail_is_sent_with_a_password_of_any_characters():
    logins, mails, password = [], [], "p@ss w+rd/&?#%41="

    class Mailbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append((envelope.mail_from, *envelope.rcpt_tos))
            return "250 OK"

    def let_in(server, session, envelope, mechanism, given):
        logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=True)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    mail = Controller(Mailbox(), "127.0.0.1", port, authenticator=let_in, auth_require_tls=False)
    mail.start()
    try:
        to, user = "a+cold@example.org, b@example.org", "me@example.org"
        send_test(Secret(Email(to, "127.0.0.1", "insecure", port, user, password).url()))
    finally:
        mail.stop()
    assert set(logins) == {(user, password)}
    assert sorted(mails) == [(user, "a+cold@example.org"), (user, "b@example.org")]


@pytest.mark.parametrize(
    ("address", "complaint"),
    [
        (Ntfy("cold room"), "A topic has"),
        (Ntfy("cold", "https://ntfy.example.org/cold"), "without a topic"),
        (Telegram("@MyBot", "1"), "token looks like"),
        (Email("me", "smtp.example.org"), "looks like name@"),
        (Email("me@example.org", "smtp.example.org", user="me"), "or neither"),
        (Webhook("example.org/hook"), "must begin with http"),
    ],
)
def test_a_slip_is_named(address, complaint):
    with pytest.raises(InputError, match=complaint):
        address.url()
