"""Fetch a data set's files, from the mirror first, and keep only what matches its checksum."""

import hashlib
import http.client
import io
import time
import urllib.error
import urllib.request
import zipfile
import zlib
from pathlib import Path

from gat.data.dataset import Source
from gat.data.public import dataset_named
from gat.errors import GatBenchError
from gat.files import write_bytes
from gat.home import home_folder, mirror

TIMEOUT_SECONDS = 30.0
RETRY_PAUSES = (1.0, 3.0)
MAX_BYTES = 200_000_000  # the largest source has 27 MB


class _FetchError(Exception):
    def __init__(self, reason: str, worth_retrying: bool = False) -> None:
        super().__init__(reason)
        self.worth_retrying = worth_retrying


def download(dataset: str) -> Path:
    """Return the folder that holds all of a public data set's files, checked."""
    folder = home_folder() / "downloads" / dataset
    for source in dataset_named(dataset).sources:
        fetch(source, folder / Path(source.path).name)
    return folder


def fetch(source: Source, destination: Path) -> None:
    if destination.is_file() and matches(source, destination.read_bytes()):
        return
    locations = [source.url]
    if base := mirror():
        locations.insert(0, f"{base.rstrip('/')}/{source.path}")
    failures = []
    for location in locations:
        try:
            write_bytes(destination, _read_with_retries(source, location))
            return
        except _FetchError as error:
            failures.append(f"  {location}: {error}\n")
    raise GatBenchError(
        f"Could not download {destination.name}:\n{''.join(failures)}"
        f"Get it from {source.url} and save it as {destination}, or set GAT_BENCH_MIRROR."
    )


def matches(source: Source, content: bytes) -> bool:
    if source.sha256:
        return hashlib.sha256(content).hexdigest() == source.sha256
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = sorted(source.members or archive.namelist())
            if sum(archive.getinfo(name).file_size for name in names) > MAX_BYTES:
                return False
            hashes = {name: hashlib.sha256(archive.read(name)).hexdigest() for name in names}
    except (zipfile.BadZipFile, KeyError, zlib.error, EOFError):
        return False
    if source.members:
        return all(hashes[name] in accepted for name, accepted in source.members.items())
    listing = "".join(f"{digest}  {name}\n" for name, digest in hashes.items())
    return hashlib.sha256(listing.encode()).hexdigest() == source.contents


def _read_with_retries(source: Source, location: str) -> bytes:
    for pause in RETRY_PAUSES:
        try:
            return _read_checked(source, location)
        except _FetchError as error:
            if not error.worth_retrying:
                raise
            time.sleep(pause)
    return _read_checked(source, location)


def _read_checked(source: Source, location: str) -> bytes:
    remote = "://" in location
    try:
        content = _read_url(location) if remote else Path(location).expanduser().read_bytes()
    except urllib.error.HTTPError as error:
        raise _FetchError(f"HTTP {error.code}", error.code >= 500 or error.code == 429) from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise _FetchError(str(getattr(error, "reason", error)), worth_retrying=remote) from error
    if not matches(source, content):
        raise _FetchError(f"wrong SHA-256 ({len(content):,} bytes: an error page, or another file)")
    return content


def _read_url(url: str) -> bytes:
    from tqdm import tqdm

    content = bytearray()
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        size = int(response.headers.get("Content-Length", 0))
        with tqdm(desc=url.rpartition("/")[2], total=size or None, unit="B", unit_scale=True) as bar:
            while chunk := response.read(1 << 16):
                content += chunk
                bar.update(len(chunk))
                if len(content) > MAX_BYTES:
                    raise _FetchError(f"more than {MAX_BYTES:,} bytes")
    if len(content) < size:
        raise _FetchError(f"cut off after {len(content):,} of {size:,} bytes", worth_retrying=True)
    return bytes(content)
