"""Download pinned files, and try again when a server drops or throttles. This is the only code that downloads."""

import hashlib
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError, ProtocolError

from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.data.sources import PublishedFile
from conatlas.pipeline.io.source import Source

CONNECT_SECONDS = 10
READ_SECONDS = 30
RETRIES = 5  # the first at once, then after 2, 4, 8 and 16 seconds
RETRIES_TO_FIRST_ANSWER = 2  # fewer, so that a machine that is offline soon says so
LONGEST_WAIT_SECONDS = 60
FAILURES_IN_A_ROW = 2  # files that used up their retries, after which the host counts as down
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
MIRROR_HINT = f"or use a mirror folder{hint('mirror')}."


class HostError(InputError):
    """The host is out of reach or wants to be left alone, so its other files need not be tried."""


class PassingError(InputError):
    """A fault that may pass outlasted a file's retries."""


class CappedRetry(Retry):
    """Gives up where Retry-After asks for too long a wait, since asking sooner would not honour it."""

    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """The seconds that the server asks for, or None to back off as usual."""
        try:
            seconds = super().get_retry_after(response)
        except InvalidHeader:
            return None
        if seconds and seconds > LONGEST_WAIT_SECONDS:
            asked = response.headers["Retry-After"]
            raise HostError(f"The server asks for a long pause (Retry-After: {asked}). Try then, {MIRROR_HINT}")
        return seconds


class Downloader:
    """The downloads of one run. It keeps files in `folder`, and does not ask again for what has failed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._failed: dict[str, InputError] = {}  # by URL, or by host for all of its files
        self._failures_in_a_row = 0
        self._answered = False

    def get(self, file: PublishedFile) -> Source:
        """The file, with the right checksum. Otherwise an InputError that names the cause."""
        path = self._folder / file.sha256
        if not path.exists():
            path.write_bytes(self._unless_failed(file))
        return Source(Path(file.path).name, path.read_bytes())

    def _unless_failed(self, file: PublishedFile) -> bytes:
        host = urlsplit(file.url).netloc
        if earlier := self._failed.get(host) or self._failed.get(file.url):
            raise earlier
        try:
            data = self._download(file)
        except HostError as error:
            self._failed[host] = error
            raise
        except InputError as error:
            self._failed[file.url] = error
            self._failures_in_a_row = self._failures_in_a_row + 1 if isinstance(error, PassingError) else 0
            if self._failures_in_a_row >= FAILURES_IN_A_ROW:
                self._failed[host] = HostError(f"Not tried, since {host} keeps failing. Try later, {MIRROR_HINT}")
            raise
        self._failures_in_a_row = 0
        return data

    def _download(self, file: PublishedFile) -> bytes:
        to_connect = RETRIES if self._answered else RETRIES_TO_FIRST_ANSWER
        retry: Retry = CappedRetry(
            total=RETRIES,
            connect=to_connect,
            other=to_connect,
            backoff_factor=1,
            status_forcelist=PASSING_STATUSES,
            raise_on_status=False,
        )
        # urllib3 retries up to the headers. A body that breaks off is retried here, from what is left of that budget.
        while True:
            with requests.Session() as session, _request(session, file.url, retry) as response:
                self._answered = True
                _check_status(response, file.url)
                if (data := _whole_body(response, file)) is not None:
                    return data
            try:
                retry = response.raw.retries.increment("GET", file.url, error=ProtocolError("cut off"))
            except MaxRetryError as error:
                raise _broke_off(file.url) from error
            retry.sleep()


def _broke_off(url: str) -> PassingError:
    return PassingError(f"The download of {url} broke off {RETRIES + 1} times. Try later, {MIRROR_HINT}")


def _request(session: requests.Session, url: str, retry: Retry) -> requests.Response:
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    try:
        return session.get(url, timeout=(CONNECT_SECONDS, READ_SECONDS), stream=True)
    except requests.RequestException as error:
        cause = getattr(error.args[0], "reason", None) if error.args else None
        if isinstance(cause, ProtocolError):
            raise _broke_off(url) from error
        raise HostError(
            f"No connection to {urlsplit(url).netloc} ({type(cause or error).__name__}). "
            f"Check the network or proxy, {MIRROR_HINT}"
        ) from error


def _check_status(response: requests.Response, url: str) -> None:
    if not response.ok:
        kind = PassingError if response.status_code in PASSING_STATUSES else InputError
        raise kind(f"The server answered {response.status_code} for {url}. Try later, {MIRROR_HINT}")


def _whole_body(response: requests.Response, file: PublishedFile) -> bytes | None:
    """None if it broke off."""
    try:
        data = response.content
    except requests.RequestException:
        return None
    if hashlib.sha256(data).hexdigest() == file.sha256:
        return data
    # Where the server gives no length, only the checksum shows that the end is missing.
    if "Content-Length" not in response.headers and not response.raw.chunked:
        return None
    raise InputError(f"{file.url} does not have the expected checksum, so it was discarded.")
