"""Download files, and go on when a server drops or throttles. This is the only code that downloads."""

import time
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError, ProtocolError

from conatlas.data.errors import InputError
from conatlas.data.messages import hint
from conatlas.data.sources import PublishedFile
from conatlas.pipeline.core.progress import Progress
from conatlas.pipeline.datasets.partial import Checksum, PartialFile
from conatlas.pipeline.io.source import Source
from conatlas.pipeline.io.stream import MB

CONNECT_SECONDS = 10
READ_SECONDS = 30
RETRIES = 5  # the first at once, then after 2, 4, 8 and 16 seconds
RETRIES_TO_FIRST_ANSWER = 2  # fewer, so that a machine that is offline soon says so
LONGEST_WAIT_SECONDS = 60
FAILURES_IN_A_ROW = 2  # files that used up their retries, after which the host counts as down
PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
CHUNK_BYTES = 2**16
SECONDS_BETWEEN_REPORTS = 0.2
MIRROR_HINT = f"or use a mirror folder{hint('mirror')}."


class HostError(InputError):
    """The host is out of reach or wants to be left alone, so its other files need not be tried."""


class PassingError(InputError):
    """A fault that may pass outlasted a file's retries."""


class NotFoundError(InputError):
    """The server has no such file."""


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
    """The downloads of one run. It does not ask again for what has failed."""

    def __init__(self) -> None:
        self._failed: dict[str, InputError] = {}  # by URL, or by host for all of its files
        self._failures_in_a_row = 0
        self._answered: set[str] = set()  # hosts

    def pinned(self, file: PublishedFile, folder: Path, progress: Progress) -> Source:
        """The file, with the right checksum. It is kept in `folder`, for the next data set that needs it."""
        path = folder / file.sha256
        if not path.exists():
            partial = PartialFile(folder / f"{file.sha256}.part")
            self.save(file.url, partial, progress, checksum=Checksum("sha256", file.sha256), allow_packing=True)
            partial.path.rename(path)
        return Source(Path(file.path).name, path.read_bytes())

    def size(self, url: str) -> int | None:
        """The file's bytes, if the server will tell without sending it."""
        retry = _retries(has_answered=urlsplit(url).netloc in self._answered)
        headers = {"Accept-Encoding": "identity"}
        with requests.Session() as session, _request(session, url, headers, retry, method="HEAD") as response:
            length = response.headers.get("Content-Length", "")
            return int(length) if response.ok and length.isdecimal() else None

    def save(
        self,
        url: str,
        partial: PartialFile,
        progress: Progress,
        *,
        checksum: Checksum | None = None,
        allow_packing: bool = False,
    ) -> None:
        """Complete `partial`, or raise an InputError that names the cause. Progress is in bytes.

        Without a `checksum`, the server's own is used if it states one. `allow_packing` lets the server compress
        the transfer, which is quicker for text but cannot be resumed.
        """
        host = urlsplit(url).netloc
        if earlier := self._failed.get(host) or self._failed.get(url):
            raise earlier
        try:
            self._download(url, partial, progress, checksum=checksum, allow_packing=allow_packing)
        except HostError as error:
            self._failed[host] = error
            raise
        except InputError as error:
            self._failed[url] = error
            self._failures_in_a_row = self._failures_in_a_row + 1 if isinstance(error, PassingError) else 0
            if self._failures_in_a_row >= FAILURES_IN_A_ROW:
                self._failed[host] = HostError(f"Not tried, since {host} keeps failing. Try later, {MIRROR_HINT}")
            raise
        self._failures_in_a_row = 0

    def _download(
        self, url: str, partial: PartialFile, progress: Progress, *, checksum: Checksum | None, allow_packing: bool
    ) -> None:
        if partial.is_whole:  # an earlier run ended after its download
            if _has_checksum(partial, checksum):
                return
            partial.discard()
        host = urlsplit(url).netloc
        retry = _retries(has_answered=host in self._answered)
        furthest = partial.size
        # urllib3 retries up to the headers. A body that breaks off is retried here, from what is left of that budget.
        while True:
            headers = partial.request_for_rest() or ({} if allow_packing else {"Accept-Encoding": "identity"})
            with requests.Session() as session, _request(session, url, headers, retry) as response:
                self._answered.add(host)
                has_ended = _receive(response, url, partial, progress)
            if has_ended and _is_sound(response, url, partial, checksum):
                return
            # A long download may break often. Only breaks in a row that bring nothing count against it.
            has_gained = response.status_code == HTTPStatus.PARTIAL_CONTENT and partial.size > furthest
            furthest = max(furthest, partial.size)
            if has_gained:
                retry = _retries(has_answered=True)
                continue
            try:
                retry = response.raw.retries.increment("GET", url, error=ProtocolError("cut off"))
            except MaxRetryError as error:
                raise _broke_off(url) from error
            retry.sleep()


def _retries(*, has_answered: bool) -> Retry:
    to_connect = RETRIES if has_answered else RETRIES_TO_FIRST_ANSWER
    return CappedRetry(
        total=RETRIES,
        connect=to_connect,
        other=to_connect,
        backoff_factor=1,
        status_forcelist=PASSING_STATUSES,
        raise_on_status=False,
    )


def _broke_off(url: str) -> PassingError:
    return PassingError(f"The download of {url} broke off {RETRIES + 1} times. Try later, {MIRROR_HINT}")


def _request(
    session: requests.Session, url: str, headers: dict[str, str], retry: Retry, *, method: str = "GET"
) -> requests.Response:
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    try:
        return session.request(method, url, headers=headers, timeout=(CONNECT_SECONDS, READ_SECONDS), stream=True)
    except requests.RequestException as error:
        cause = getattr(error.args[0], "reason", None) if error.args else None
        if isinstance(cause, ProtocolError):
            raise _broke_off(url) from error
        raise HostError(
            f"No connection to {urlsplit(url).netloc} ({type(cause or error).__name__}). "
            f"Check the network or proxy, {MIRROR_HINT}"
        ) from error


def _check_status(response: requests.Response, url: str) -> None:
    if response.ok:
        return
    message = f"The server answered {response.status_code} for {url}. Try later, {MIRROR_HINT}"
    if response.status_code in PASSING_STATUSES:
        raise PassingError(message)
    if response.status_code == HTTPStatus.NOT_FOUND:
        raise NotFoundError(message)
    raise InputError(message)


def _receive(response: requests.Response, url: str, partial: PartialFile, progress: Progress) -> bool:
    """Write the answer to disk. False if the file has not come to its end."""
    is_part = response.status_code == HTTPStatus.PARTIAL_CONTENT
    is_beyond_end = response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
    if is_beyond_end or (is_part and not partial.is_continued_by(response.headers)):
        partial.discard()
        return False
    _check_status(response, url)
    if not is_part:
        partial.begin(response.headers)

    name = Path(urlsplit(url).path).name
    total = partial.stated.size
    next_report = 0.0
    with partial.path.open("ab") as file:
        try:
            for chunk in response.iter_content(CHUNK_BYTES):
                file.write(chunk)
                if time.monotonic() >= next_report:
                    _report(progress, name, file.tell(), total)
                    next_report = time.monotonic() + SECONDS_BETWEEN_REPORTS
        except requests.RequestException:
            return False
    return total is None or partial.size >= total


def _report(progress: Progress, name: str, done: int, total: int | None) -> None:
    amount = f"{done / MB:,.0f} of {total / MB:,.0f} MB" if total else f"{done / MB:,.0f} MB"
    progress(done, total or done + 1, f"Downloading {name}: {amount}")


def _has_checksum(partial: PartialFile, checksum: Checksum | None) -> bool:
    if checksum is None and partial.stated.md5:
        checksum = Checksum("md5", partial.stated.md5)
    return checksum is None or checksum.fits(partial.path)


def _is_sound(response: requests.Response, url: str, partial: PartialFile, checksum: Checksum | None) -> bool:
    """False if the end may be missing. A whole file with another checksum is refused."""
    if _has_checksum(partial, checksum):
        return True
    # Where the server gives no length, only the checksum shows that the end is missing.
    if "Content-Length" not in response.headers and not response.raw.chunked:
        return False
    partial.discard()
    raise InputError(f"{url} does not have the expected checksum, so it was discarded. Try again, {MIRROR_HINT}")
