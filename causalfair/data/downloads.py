"""Finding an example data set's file: bundled, in the user's folder, cached or downloaded."""

import gzip
import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from causalfair.errors import DataError
from causalfair.files import replacing

_PACKAGE = Path(__file__).parents[1]

#: A wheel holds the descriptions inside the package; a checkout holds them beside it.
BUNDLE = _PACKAGE / "_datasets" if (_PACKAGE / "_datasets").is_dir() else _PACKAGE.parent / "datasets"

#: The sets that `datasets.load` knows.
NAMES = tuple(sorted(path.stem for path in BUNDLE.glob("*.toml")))


@dataclass(frozen=True)
class PublishedFile:
    """A file as its publisher issued it. One without `url` is bundled."""

    path: str
    sha256: Sequence[str]
    url: str | None = None
    inside: Sequence[str] = ()
    part: str | None = None

    def read(self) -> bytes:
        """The file's bytes, which always match a published checksum."""
        if self.url is None:
            return self._read_from(BUNDLE, "Install causalfair again.")
        if folder := os.environ.get("CAUSALFAIR_DATA"):
            return self._read_from(Path(folder), f"Put {self._origin} there, or unset CAUSALFAIR_DATA.")
        cached = cache_folder() / self.path
        if cached.is_file() and self._is_intact(content := cached.read_bytes()):
            return content
        content = self._download()
        with replacing(cached) as scratch:
            scratch.write_bytes(content)
        return content

    @property
    def _origin(self) -> str:
        return " in ".join([*reversed(self.inside), str(self.url)])

    def _is_intact(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() in self.sha256

    def _read_from(self, folder: Path, cure: str) -> bytes:
        plain, packed = folder / self.path, folder / f"{self.path}.gz"
        try:
            content = gzip.decompress(packed.read_bytes()) if packed.is_file() else plain.read_bytes()
        except (OSError, EOFError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or error
            raise DataError(f"Cannot read {plain}: {reason}. {cure}") from error
        if not self._is_intact(content):
            raise DataError(f"{plain} is not the published file: its checksum differs. {cure}")
        return content

    def _download(self) -> bytes:
        import pooch

        cure = f"Save {self._origin} as FOLDER/{self.path} yourself, and set CAUSALFAIR_DATA=FOLDER."
        received = io.BytesIO()
        try:
            pooch.HTTPDownloader(timeout=30)(self.url, received, None)
            content = received.getvalue()
            # Publishers repack their archives, so the checksum is that of the file inside.
            for member in self.inside:
                content = zipfile.ZipFile(io.BytesIO(content)).read(member)
        except (OSError, KeyError, zipfile.BadZipFile, zlib.error) as error:
            raise DataError(f"Cannot download {self.path} ({type(error).__name__}). {cure}") from error
        if not self._is_intact(content):
            raise DataError(f"The download is not the published file: its checksum differs. {cure}")
        return content


def cache_folder() -> Path:
    """Where downloads are kept: CAUSALFAIR_CACHE, or else the system's cache folder."""
    import pooch

    return Path(os.environ.get("CAUSALFAIR_CACHE") or pooch.os_cache("causalfair"))
