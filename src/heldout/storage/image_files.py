"""Which files of a folder are images. A run is planned with this, so it opens none."""

import os
from collections.abc import Iterator
from pathlib import Path

from heldout.storage.files import digest

READABLE = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp")
# These count too, so that reading names them, and no sample vanishes.
_OTHERS = (
    ".gif .heic .heif .avif .jxl .jp2 .svg .psd .ppm .pgm .pbm .tga .exr .dng .cr2 .nef .arw "
    ".dcm .dicom .nii .nii.gz .nrrd .mha .svs .ndpi .czi .nd2 .fits"
)
SUFFIXES = (*READABLE, *_OTHERS.split())
_STRAYS = (".", "__MACOSX", "@eaDir")


def image_files(folder: Path) -> list[str]:
    """Return their paths within the folder, sorted."""
    return sorted(_below(str(folder), "", ()))


def names_digest(folder: Path) -> str | None:
    """Return what changes when an image is added, removed or renamed. With no image, None."""
    names = image_files(folder) if folder.is_dir() else []
    return digest(names) if names else None


def _below(folder: str, start: str, above: tuple[str, ...]) -> Iterator[str]:
    if (place := os.path.realpath(folder)) in above:  # A link leads back here.
        return
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not entry.name.startswith(_STRAYS)]
    for entry in entries:
        if entry.is_dir():
            yield from _below(entry.path, f"{start}{entry.name}/", (*above, place))
        elif entry.name.lower().endswith(SUFFIXES):
            yield start + entry.name
