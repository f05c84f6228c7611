"""The names that users' programs rely on. `python tests/project/surface.py` prints those of a release."""

import dataclasses
import inspect
import json

import click

import gat
from gat.cli import main


def flags(command, name="gat-bench"):
    for parameter in command.params:
        yield from (f"{name} {flag}" for flag in parameter.opts if isinstance(parameter, click.Option))
    for word, inner in getattr(command, "commands", {}).items():
        yield f"{name} {word}"
        yield from flags(inner, f"{name} {word}")


def arguments(name, thing):
    yield name
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return
    if dataclasses.is_dataclass(thing):
        yield from (f"{name}.{field.name}" for field in dataclasses.fields(thing))
    for place, parameter in enumerate(inspect.signature(thing).parameters.values()):
        positional = parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({f'{place}: ' * positional}{parameter.name}{default})"


def surface():
    python = [line for name in gat.__all__ for line in arguments(f"gat.{name}", getattr(gat, name))]
    return sorted({*flags(main), *python})


if __name__ == "__main__":
    print(json.dumps(surface(), indent=0))
