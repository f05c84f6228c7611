"""Import a user's `module:Class`, and turn what their code raises into a message."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from traceback import extract_tb
from typing import Any

import torch
from torch import nn

from gat.backends.message_passing import import_dgl
from gat.errors import InputError, unknown_name


def import_class(name: str) -> type[nn.Module]:
    module_name, _, class_name = name.partition(":")
    os.environ.setdefault("DGLBACKEND", "pytorch")  # or a module that imports DGL makes it ask
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    # Bytecode is trusted by size and whole seconds, so a quick edit could run old code under a new hash.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with users_code(name, f"importing {module_name}"), redirect_stdout(sys.stderr):
            module = importlib.import_module(module_name)
    except InputError as error:
        missing = error.__cause__.name if isinstance(error.__cause__, ImportError) else None
        if missing == "dgl":
            import_dgl()  # which says where DGL can be had
        if missing == "torch_geometric":
            raise InputError(f"{name} needs PyG: pip install torch-geometric") from error
        raise
    finally:
        sys.dont_write_bytecode = wrote_none
    found: Any = getattr(module, class_name, None)
    if not _is_module(found):
        classes = (key for key, value in vars(module).items() if _is_module(value))
        raise unknown_name(f"torch module in {module_name}:", class_name, classes)
    module_class: type[nn.Module] = found
    return module_class


def _is_module(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, nn.Module)


@contextmanager
def users_code(name: str, action: str, advice: str = "") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise  # no fault of the class: the worker reports it as it does for any model
        theirs = [
            frame
            for frame in extract_tb(error.__traceback__)
            if not frame.filename.startswith(_NOT_THEIRS) and "importlib" not in frame.filename
        ]
        place = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
        message = f"{name}: {action} raised {type(error).__name__}: {error}{place}"
        raise InputError("\n".join(filter(None, [message, advice]))) from error


_NOT_THEIRS = tuple(f"{Path(file).parent}{os.sep}" for file in (__file__, torch.__file__))
