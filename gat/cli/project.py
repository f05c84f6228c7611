"""gat-bench init, and the stages of the project that it writes."""

import shutil
from pathlib import Path

import click

from gat.cli.common import FOLDER
from gat.exits import plain_exits
from gat.home import MARKER
from gat.project import Project


@click.command()
@click.argument("folder", default=".", type=FOLDER)
@plain_exits()
def init(folder: Path) -> None:
    """Start a benchmark of your own, with a pipeline and an example layer. Overwrites nothing."""
    from gat.pipeline.new_project import write_project

    for path in write_project(folder):
        click.echo(f"Wrote {path}")
    if not shutil.which("dvc"):
        click.echo("\nThe pipeline needs DVC, which is not on the PATH. Install it with: pip install dvc")
    click.echo(
        f"\nNext, in {folder.resolve()}: commit these files, run `dvc repro`, and read reports/README.md."
    )


@click.group(hidden=True)
def stage() -> None:
    """The commands of the dvc.yaml that `init` writes."""


@stage.command()
@plain_exits()
def plan() -> None:
    from gat.pipeline.inputs import write_inputs

    write_inputs(Project().params, lambda _: Path(__file__), Path(MARKER, "inputs"))


@stage.command()
@click.argument("name")
@plain_exits()
def compare(name: str) -> None:
    from gat.pipeline.comparing import compare_entry

    compare_entry(Project(), name, Path(MARKER, "results", f"{name}.json"), fresh=False)
