"""Write down what each stage depends on, so that an edit reruns only the stages that it touches."""

from pathlib import Path

from gat.exits import plain_exits
from gat.pipeline.inputs import write_inputs
from gat.project import Project
from stages import RESULTS

with plain_exits():
    write_inputs(
        Project().params, lambda script: Path(__file__).with_name(f"{script}.py"), RESULTS / "inputs"
    )
