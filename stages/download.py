"""Fetch a public data set, and put its checked files in data/raw/NAME."""

import sys
from pathlib import Path

from gat.data.download import download
from gat.data.public import dataset_named
from gat.exits import plain_exits
from gat.files import write_bytes, write_text
from stages import params

with plain_exits():
    params()  # a mistake in it should stop the pipeline at its first stage
    name = sys.argv[1]
    downloaded, raw = download(name), Path("data/raw") / name
    for source in dataset_named(name).sources:
        write_bytes(raw / Path(source.path).name, (downloaded / Path(source.path).name).read_bytes())
    write_text(raw / "urls.txt", "".join(f"{source.url}\n" for source in dataset_named(name).sources))
