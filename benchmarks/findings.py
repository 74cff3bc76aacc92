"""Lets a fuzzer's run go on after a fault, keeping the shortest input of each kind."""

import traceback
from pathlib import Path


def keep(folder: Path, error: Exception, data: bytes) -> None:
    place = traceback.extract_tb(error.__traceback__)[-1]
    kept = folder / f"{type(error).__name__}-{Path(place.filename).stem}-{place.name.strip('<>')}.cu"
    if not kept.exists() or kept.stat().st_size > len(data):
        folder.mkdir(exist_ok=True)
        kept.write_bytes(data)
