import httpx
import pytest

from vedette.core.errors import in_plain_words


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        (httpx.ConnectTimeout, "no answer came in time"),
        (httpx.ConnectError, "no connection could be made"),
        (httpx.ReadError, "the connection broke off"),
        (ConnectionResetError, "the connection broke off"),
        (httpx.RemoteProtocolError, "the answer was cut short or garbled"),
        (httpx.InvalidURL, "the address is not valid"),
        (KeyError, "something unexpected went wrong"),
    ],
)
def test_a_failure_is_told_without_its_name_or_its_text(kind, said):
    assert in_plain_words(kind("http://admin:secret@camera")) == said
