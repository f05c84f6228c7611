"""Where gat-bench keeps downloads, prepared data, the store and the MLflow database."""

import os
from pathlib import Path

# It marks a project's root. `gat-bench init` makes it a folder, which keeps our files apart from the user's.
MARKER = ".gat-bench"


def project_root() -> Path | None:
    """The project that the command runs in, if any."""
    # `dvc exp run --temp` works in a copy; DVC_ROOT names the original.
    start = Path(os.environ.get("DVC_ROOT") or Path.cwd())
    return next((folder for folder in (start, *start.parents) if (folder / MARKER).exists()), None)


def home_folder() -> Path:
    if chosen := os.environ.get("GAT_BENCH_HOME"):
        return Path(chosen).expanduser().absolute()
    if root := project_root():
        return root / MARKER if (root / MARKER).is_dir() else root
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
