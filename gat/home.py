"""Where gat-bench keeps downloads, prepared data, the store and the MLflow database."""

import os
from pathlib import Path


def project_root() -> Path | None:
    """The gat-bench checkout that the command runs in, if any."""
    # `dvc exp run --temp` works in a copy; DVC_ROOT names the original.
    start = Path(os.environ.get("DVC_ROOT") or Path.cwd())
    for folder in (start, *start.parents):
        if (folder / "dvc.yaml").is_file() and (folder / "stages" / "train.py").is_file():
            return folder
    return None


def home_folder() -> Path:
    if chosen := os.environ.get("GAT_BENCH_HOME"):
        return Path(chosen).expanduser().absolute()
    if root := project_root():
        return root
    import platformdirs

    return platformdirs.user_data_path("gat-bench")


def mirror() -> str | None:
    """A folder or URL to try before a data set's upstream."""
    if "GAT_BENCH_MIRROR" in os.environ:
        return os.environ["GAT_BENCH_MIRROR"] or None
    root = project_root()
    if root and (beside := root.parent / "shared" / "data").is_dir():
        return str(beside)
    return None
