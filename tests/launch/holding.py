"""Make a worker stand still in mid-training, so that a test can act then, however fast the machine is."""

import os

from tests.helpers import wait_until

# Python runs a sitecustomize module at start-up. Every checkpoint takes its place by a rename.
HOOK = """
import os, sys, time

written = 0

def hold(event, arguments):
    global written
    if event == "os.rename" and os.path.basename(arguments[1]).startswith("checkpoint-"):
        written += 1
        if written > {checkpoints} and not os.path.exists({marker!r}):
            with open({marker!r}, "w") as marker:
                print(os.getpid(), file=marker)
            while True:
                time.sleep(0.1)

sys.addaudithook(hold)
"""


class Hold:
    """Holds the first worker that has written this many checkpoints, one an epoch, and no later worker."""

    def __init__(self, folder, checkpoints=3):
        (folder := folder / "hold").mkdir()
        self.marker = folder / "held"
        (folder / "sitecustomize.py").write_text(
            HOOK.format(checkpoints=checkpoints, marker=str(self.marker))
        )
        path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
        self.env = {"PYTHONPATH": path, "GAT_BENCH_CHECKPOINT_SECONDS": "0"}

    def wait(self, process):
        """Return the worker's process id once it is held. `process` is the command that started it."""

        def held():
            assert process.poll() is None, process.communicate()
            return self.marker.exists() and self.marker.read_text().endswith("\n")

        wait_until(held, 1200)
        return int(self.marker.read_text())
