"""Objects under one prefix of an S3 bucket."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from vedette.core.errors import InputError, VedetteError
from vedette.core.settings import Secret
from vedette.core.times import SECOND

if TYPE_CHECKING:
    from obstore.store import ClientConfig, S3Credential, S3Store

USUAL_REGION = "us-east-1"
PATIENCE_S = 120
"""A request may take this long, in which a link of 70 kbit/s carries a megabyte."""
BRISK_CONNECT_S, BRISK_ANSWER_S = 3, 10
ACCESS_KEY, SECRET_KEY, REGION = "VEDETTE_S3_ACCESS_KEY", "VEDETTE_S3_SECRET_KEY", "VEDETTE_S3_REGION"

_HOST = re.compile(r"[\w.:\[\]-]+", re.ASCII)
_PATH = re.compile(r"/([\w-][\w.-]*)((?:/[\w-][\w.-]*)*)/?", re.ASCII)
_CAUSES = {
    "NoSuchBucket": "there is no such bucket",
    "InvalidAccessKeyId": "the store doesn't know the access key",
    "SignatureDoesNotMatch": "the secret key is wrong",
    "AuthorizationHeaderMalformed": "the region is wrong",
    "RequestTimeTooSkewed": "this computer's clock is wrong",
    "403 Forbidden": "the store refuses these credentials",
    "401 Unauthorized": "the store refuses these credentials",
    "certificate": "the store's certificate is not trusted",
    "imed out": "no answer came in time",
    "TimedOut": "no answer came in time",
    "error sending request": "no connection could be made",
}


class BucketError(VedetteError):
    """The store can't be reached, or refuses. The same call may succeed later."""


class Address(NamedTuple):
    endpoint: str
    bucket: str
    prefix: str

    @classmethod
    def parse(cls, url: str) -> "Address":
        """Split an address, or raise an error that doesn't repeat it, since it may hold a key."""
        with suppress(ValueError):
            parts = urlsplit(url)
            is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            path = _PATH.fullmatch(parts.path)
            if is_web and path and _HOST.fullmatch(parts.netloc) and not (parts.query or parts.fragment):
                return cls(f"{parts.scheme}://{parts.netloc.lower()}", path[1], path[2].lstrip("/"))
        raise InputError(
            "Give the store's address with its bucket, and without credentials, like "
            "https://s3.example.org/bucket/folder. Names may have letters, digits, dots, - and _."
        )

    def __str__(self) -> str:
        return "/".join(filter(None, self))


class Credentials(NamedTuple):
    access_key: Secret
    secret_key: Secret
    region: str = USUAL_REGION

    @classmethod
    def from_environment(cls) -> "Credentials":
        if missing := [name for name in (ACCESS_KEY, SECRET_KEY) if not os.environ.get(name)]:
            raise InputError(
                f"The store's credentials are missing. Set {' and '.join(missing)} in the environment."
            )
        keys = Secret(os.environ[ACCESS_KEY]), Secret(os.environ[SECRET_KEY])
        return cls(*keys, os.environ.get(REGION) or USUAL_REGION)

    def check(self) -> None:
        for name, text in zip(self._fields, (*(key.reveal() for key in self[:2]), self.region), strict=True):
            if not re.fullmatch(r"[!-~]+", text):
                raise InputError(f"The store's `{name}` is missing, or has a space or an unusual character.")


class Stored(NamedTuple):
    name: str
    size: int
    time_ns: int
    """When it was stored, by the store's clock."""


class Bucket:
    """Any thread may use it. It uses only the address and the credentials that it is given."""

    def __init__(self, address: Address, credentials: Credentials, is_brisk: bool = False) -> None:
        """A brisk one gives up within seconds on a store that is silent, since somebody is waiting."""
        credentials.check()  # With none, the library would ask a cloud's metadata address for some.
        self.address, self._credentials = address, credentials
        self._is_brisk, self.is_closed = is_brisk, False

    def __str__(self) -> str:
        return str(self.address)

    def get(self, name: str) -> bytes | None:
        """Return an object's content, or None if there is no such object."""
        with self._asking():
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise
                return None

    def put(self, name: str, content: bytes, is_brisk: bool = False) -> None:
        """Store an object, whole or not at all. If it is to be brisk, its upload counts as silence."""
        with self._asking():
            (self._store if is_brisk else self._patient_store).put(name, content, use_multipart=False)

    def list(self, folder: str, after: str | None = None) -> Iterator[Stored]:
        """Yield the objects in a folder, or only those whose full names sort after a text."""
        with self._asking():
            for some in self._store.list(folder, offset=after, chunk_size=1000):
                for one in some:
                    yield Stored(one["path"], one["size"], round(one["last_modified"].timestamp() * SECOND))

    def delete(self, names: Sequence[str]) -> None:
        for name in names:
            with self._asking():
                self._store.delete(name)

    def close(self) -> None:
        """Make every later request fail, which ends another thread's long job."""
        self.is_closed = True

    @cached_property
    def _store(self) -> "S3Store":
        return self._open(is_brisk=True) if self._is_brisk else self._patient_store

    @cached_property
    def _patient_store(self) -> "S3Store":
        return self._open(is_brisk=False)

    def _open(self, is_brisk: bool) -> "S3Store":
        from obstore.store import S3Store

        address, credentials = self.address, self._credentials
        keys: S3Credential = {
            "access_key_id": credentials.access_key.reveal(),
            "secret_access_key": credentials.secret_key.reveal(),
            "token": None,
            "expires_at": None,
        }
        brisk: ClientConfig = {
            "connect_timeout": timedelta(seconds=BRISK_CONNECT_S),
            "read_timeout": timedelta(seconds=BRISK_ANSWER_S),
        }
        # The library takes whatever is left unsaid here from the variables AWS_*.
        return S3Store(
            address.bucket,
            prefix=address.prefix or None,
            endpoint=address.endpoint,
            aws_endpoint_url_s3=address.endpoint,
            region=credentials.region,
            credential_provider=lambda: keys,
            skip_signature=False,
            s3_express=False,
            virtual_hosted_style_request=False,
            disable_bulk_delete=True,  # Not every store has it.
            client_options={
                "allow_http": address.endpoint.startswith("http:"),
                "allow_invalid_certificates": False,
                "timeout": timedelta(seconds=PATIENCE_S),
                **(brisk if is_brisk else {}),
            },
            retry_config={
                "max_retries": 3,
                "retry_timeout": timedelta(seconds=BRISK_ANSWER_S if is_brisk else 30),
            },
        )

    @contextmanager
    def _asking(self) -> Iterator[None]:
        from obstore.exceptions import BaseError

        if self.is_closed:
            raise BucketError(f"{self.address} is no longer in use.")
        try:
            yield
        except (BaseError, OSError) as error:
            # Its own text is left out, even as a cause in a log: a store's reply may repeat the access key.
            raise BucketError(f"{self.address} can't be used: {_cause(str(error))}.") from None


def _cause(text: str) -> str:
    status = re.search(r"status code: (\d{3})", text)
    otherwise = (
        f"the store answers with status {status[1]}" if status else "the answer was cut short or garbled"
    )
    return next((cause for sign, cause in _CAUSES.items() if sign in text), otherwise)
