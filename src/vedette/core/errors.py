"""Failures that a person can act on. Their messages are shown as they are, without a traceback."""


class VedetteError(Exception):
    """The message says what went wrong, where, and what to do next."""


class InputError(VedetteError, ValueError):
    """A file, request, argument or setting can't be understood."""


class LimitError(InputError):
    """The input is past a stated limit."""


class NotFoundError(InputError):
    """There is no such series, alert or token."""


class UnauthorizedError(VedetteError):
    """The caller gave no token, or an unknown one."""


class ForbiddenError(VedetteError):
    """The caller is known, and may not do this."""


class TooOftenError(VedetteError):
    """The caller has to wait before trying again."""


class BusyError(VedetteError):
    """Nothing was stored, and the same call may succeed later."""


class StoreError(VedetteError):
    """The data folder can't be used."""


class DiskError(StoreError):
    """The disk takes no writes. What is stored is sound, and the same call may succeed later."""

    def __init__(self, what: object, cause: str) -> None:
        super().__init__(f"{what} can't be written: {cause}")
        self.cause = cause


class SnapshotError(VedetteError):
    """Saved watcher state is damaged, or doesn't fit."""


class SnapshotVersionError(SnapshotError):
    """Saved watcher state has another layout than this version's, as is usual after an upgrade."""


# By the names of classes, since the libraries that have them are loaded only when they are needed.
_FAILURES = {
    ("TimeoutError", "TimeoutException"): "no answer came in time",
    ("ConnectError", "ConnectionRefusedError", "ProxyError", "gaierror"): "no connection could be made",
    ("NetworkError", "ConnectionError", "EOFError"): "the connection broke off",
    ("InvalidURL", "UnsupportedProtocol", "UnicodeError"): "the address is not valid",
    ("ProtocolError", "DecodingError", "InvalidDataError"): "the answer was cut short or garbled",
    ("TooManyRedirects",): "it was redirected too often",
    ("HTTPStatusError", "HTTPClientError", "PermissionError"): "it was refused",
}


def in_plain_words(error: BaseException) -> str:
    """Say what kind of failure a library's error is. Its own text is left out, as it may hold a password."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    said = (words for names, words in _FAILURES.items() if kinds.intersection(names))
    return next(said, "something unexpected went wrong")
