import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from vedette.core.errors import InputError
from vedette.core.settings import Secret
from vedette.store.bucket import Address, Bucket, BucketError, Credentials


def test_an_address_has_an_endpoint_a_bucket_and_a_prefix():
    assert Address.parse("https://S3.example.org:9000/b/farm/a/") == (
        "https://s3.example.org:9000",
        "b",
        "farm/a",
    )
    assert str(Address.parse("http://[::1]:8333/b/")) == "http://[::1]:8333/b"


@pytest.mark.parametrize(
    "url",
    [
        "s3://hunter2/farm",
        "https://hunter2.example.org",
        "https://me:hunter2@example.org/b",
        "https://example.org/b?key=hunter2",
        "https://example.org/b/../hunter2",
        "https://example.org:hunter2/b",
    ],
)
def test_any_other_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="with its bucket") as refusal:
        Address.parse(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("keys", "name"), [(("", "b"), "access_key"), (("a", "b\n"), "secret_key")])
def test_without_credentials_the_library_is_not_even_set_up(keys, name, monkeypatch):
    monkeypatch.setattr("obstore.store.S3Store", lambda *_, **__: pytest.fail("It would look for its own."))
    with pytest.raises(InputError, match=f"`{name}` is missing"):
        Bucket(Address.parse("https://example.org/b"), Credentials(*map(Secret, keys)))


def test_a_silent_store_is_not_called_unreachable_and_an_upload_gets_more_time(monkeypatch):
    monkeypatch.setattr("vedette.store.bucket.BRISK_ANSWER_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        address = Address.parse(f"http://127.0.0.1:{silent.getsockname()[1]}/b")
        bucket = Bucket(address, Credentials(Secret("a"), Secret("b")), is_brisk=True)
        upload = pool.submit(bucket.put, "large", b"content")
        with silent.accept()[0] as connection:
            for _ in range(2):
                with pytest.raises(BucketError, match="no answer came in time"):
                    bucket.put("small", b"", is_brisk=True)
            connection.recv(10_000)
            connection.sendall(b'HTTP/1.1 200 OK\r\nETag: "a"\r\nContent-Length: 0\r\n\r\n')
            upload.result(30)
