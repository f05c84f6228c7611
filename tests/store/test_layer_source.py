"""Which files count as the source of a user's layer."""

from pathlib import Path

from gat.store.layer_source import layer_source_hash

LAYER = """
import torch
import borrowed_library
try:
    from . import sibling_helper
except ImportError:
    import sibling_helper

class Layer(torch.nn.Module): ...
"""


def test_own_modules_count_and_libraries_of_another_environment_do_not(tmp_path, monkeypatch):
    library, helper = tmp_path / "site-packages" / "borrowed_library.py", Path("sibling_helper.py")
    library.parent.mkdir()
    for path in (library, helper):
        path.write_text("SCALE = 1")
    Path("hashed_layer.py").write_text(LAYER)
    monkeypatch.syspath_prepend(library.parent)
    monkeypatch.syspath_prepend(Path.cwd())

    first = layer_source_hash("hashed_layer:Layer")
    library.write_text("SCALE = 2")
    assert layer_source_hash("hashed_layer:Layer") == first
    helper.write_text("SCALE = 2")
    assert layer_source_hash("hashed_layer:Layer") != first
