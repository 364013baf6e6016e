"""Get the published data from pinned URLs or a mirror folder. This is the only code that downloads."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from data.errors import InputError
from data.sources import PublishedFile, published_files
from data.store import Store
from pipeline.datasets import published, published_scores
from pipeline.datasets.recipe import Progress, check_not_users, outdated
from pipeline.io.source import Source

RECIPES = (*published.RECIPES, *published_scores.RECIPES)
TIMEOUT_SECONDS = 30


class UnreachableError(InputError):
    """The host did not answer, so its other files need not be tried."""


@dataclass
class FetchReport:
    added: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # data set -> why

    def problems(self) -> list[str]:
        """Each cause once, with the data sets that it cost."""
        by_cause: dict[str, list[str]] = {}
        for name, cause in self.failed.items():
            by_cause.setdefault(cause, []).append(name)
        return [f"Not added: {', '.join(names)}. {cause}" for cause, names in by_cause.items()]


def configured_mirror() -> Path | None:
    return Path(mirror).expanduser() if (mirror := os.environ.get("CONATLAS_MIRROR")) else None


def fetch(store: Store, mirror: Path | None, progress: Progress, everything: bool = False) -> FetchReport:
    """Add what the store lacks. One failure costs only the data sets that need that file."""
    if mirror and not mirror.is_dir():
        raise InputError("is not a folder. Give the mirror's top folder.", str(mirror))
    recipes, report = list(RECIPES) if everything else outdated(store, RECIPES), FetchReport()
    unreachable = None
    with store.scratch() as downloads:
        for done, recipe in enumerate(recipes):
            progress(done, len(recipes), recipe.name)
            try:
                if unreachable:
                    raise unreachable
                check_not_users(store, recipe)
                wanted = [published_files()[path] for path in recipe.files]
                files = [_from_mirror(file, mirror) if mirror else _download(file, downloads) for file in wanted]
                inputs = {Path(file.path).name: file.sha256 for file in wanted}
                recipe.make(store, recipe.name, recipe.manifest("published", inputs), files)
                report.added.append(recipe.name)
            except InputError as error:
                unreachable = error if isinstance(error, UnreachableError) else None
                report.failed[recipe.name] = str(error)
    return report


def _from_mirror(file: PublishedFile, mirror: Path) -> Source:
    source = Source.open(mirror / file.path)
    if hashlib.sha256(source.data).hexdigest() != file.sha256:
        raise InputError("does not have the expected checksum. Copy it to the mirror again.", str(mirror / file.path))
    return source


def _download(file: PublishedFile, folder: Path) -> Source:
    import pooch
    import requests

    pooch.get_logger().setLevel("ERROR")
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        path = pooch.retrieve(file.url, f"sha256:{file.sha256}", Path(file.path).name, folder, downloader=downloader)
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else "an error"
        raise InputError(f"The server answered {status} for {file.url}. Try later, or use a mirror.") from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise UnreachableError(
            f"No connection to {file.url.split('/')[2]} ({type(error).__name__}). Check the network or proxy, "
            "or use a mirror folder (--mirror or CONATLAS_MIRROR)."
        ) from error
    except requests.RequestException as error:
        raise InputError(f"The download of {file.url} broke off. Try again.") from error
    except ValueError as error:
        raise InputError(f"{file.url} does not have the expected checksum, so it was discarded.") from error
    return Source.open(Path(path))
