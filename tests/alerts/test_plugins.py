import apprise
import pytest

from vedette.alerts.plugins import instantiate


def described(service):
    return service and (type(service), service.url(), service.tags, service.asset)


@pytest.mark.parametrize(
    "url",
    [
        "json://127.0.0.1:1/hook",
        "jsons://user:secret@example.org/hook?-key=a%20b&method=PUT",
        "json://example.org/hook?",
        "json://example.org/#hook",
        "json://",
        "ntfy://cold-room",
        "ntfys://example.org/cold-room?mode=private&token=tk_123",
        "ntfy://example.org/cold-room?mode=neither",
        "mailtos://example.org:465?user=me&pass=secret&from=me@example.org&to=you@example.org",
        "tgram://123456789:abcdefg_hijklmnop/-100123",
        "tgram://no-token",
        "NTFY://cold-room",
        "gotify://example.org/token",
    ],
)
def test_a_url_gives_the_service_that_apprise_finds(url):
    asset = apprise.AppriseAsset()
    assert described(instantiate(url, asset)) == described(apprise.Apprise.instantiate(url, asset))
