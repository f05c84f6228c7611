"""Which NVIDIA GPUs torch can use, and why it cannot use those that are there."""

import ctypes
import functools
import logging
import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# From the driver's API, cuda.h. A stub library is what a CUDA toolkit installs where there is no driver.
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76

_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"

_INSTALL = "`make setup-cuda` installs torch for CUDA 12.6"
_FALLING_BACK = "Training on the CPU; --device cpu does so without this message."

log = logging.getLogger(__name__)


class Gpu(NamedTuple):
    name: str
    capability: tuple[int, int]  # NVIDIA's number for the generation: an H100 is 9.0
    driver_cuda: tuple[int, int]  # the newest CUDA that its driver supports


class TorchBuild(NamedTuple):
    version: str
    cuda: str | None
    architectures: Sequence[str]  # such as sm_86 for machine code, and compute_90 for code that is portable


class Survey(NamedTuple):
    usable: int
    obstacle: str = ""  # what was found and why it is not used; empty if nothing stands in the way


class _DriverError(Exception):
    pass


@functools.cache
def survey() -> Survey:
    try:
        gpus = _ask_driver()
    except _DriverError as error:
        return Survey(0, str(error))
    if not gpus:  # known without the seconds that importing torch takes
        return Survey(0)
    import torch

    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        available = torch.cuda.is_available()
        build = TorchBuild(torch.__version__, torch.version.cuda, torch.cuda.get_arch_list())
    if obstacles := [found for gpu in gpus if (found := mismatch(gpu, build))]:
        others = " CUDA_VISIBLE_DEVICES can select the other GPUs." if len(obstacles) < len(gpus) else ""
        return Survey(0, obstacles[0] + others)
    if not available:
        cause = complaints[0].message if complaints else "torch gives no reason"
        return Survey(0, f"Found {gpus[0].name}, but torch {build.version} cannot start CUDA ({cause}).")
    return Survey(torch.cuda.device_count())


@functools.cache
def warn_if_unused() -> None:
    """Say, once, why training falls back to the CPU beside a GPU."""
    if obstacle := survey().obstacle:
        log.warning("%s %s", obstacle, _FALLING_BACK)


@functools.cache
def warn_of_cpu_build(library: str) -> None:
    """The same, where torch can use the GPU and another library cannot."""
    log.warning(
        "Found a GPU, but %s is a CPU build. `make setup-cuda` installs one for CUDA. %s",
        library,
        _FALLING_BACK,
    )


def mismatch(gpu: Gpu, build: TorchBuild) -> str:
    """Why this build of torch cannot run on this GPU, or nothing if it can."""
    if build.cuda is None:
        return f"Found {gpu.name}, but torch {build.version} is a CPU build. {_INSTALL}."
    # A driver runs every CUDA release of its own major version, and all older ones.
    if gpu.driver_cuda[0] < int(build.cuda.split(".")[0]):
        other_way = f", or else {_INSTALL}" if gpu.driver_cuda[0] >= 12 else ""
        return (
            f"Found {gpu.name}, but its driver supports only CUDA {_dotted(gpu.driver_cuda)}, and "
            f"torch {build.version} needs CUDA {build.cuda}. Update the driver{other_way}."
        )
    if build.architectures and not any(_runs_on(code, gpu.capability) for code in build.architectures):
        remedy = f"{_INSTALL}, which does" if (5, 0) <= gpu.capability < (7, 5) else "Install one that does"
        return (
            f"Found {gpu.name}, but torch {build.version} has no code for its compute capability, "
            f"{_dotted(gpu.capability)}. {remedy}."
        )
    return ""


def _runs_on(architecture: str, capability: tuple[int, int]) -> bool:
    kind, _, number = architecture.partition("_")
    built_for = divmod(int(number.rstrip("af")), 10)
    return built_for <= capability and (kind == "compute" or built_for[0] == capability[0])


def _dotted(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"


def _ask_driver() -> list[Gpu]:
    """The visible GPUs. torch cannot tell: a CPU build sees none, and neither does one that is too new."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        if _has_nvidia_card():
            raise _DriverError(
                "Found an NVIDIA GPU, but no driver (libcuda.so.1). Install the driver or, in a container, "
                "give it the GPU."
            ) from None
        return []
    if (code := driver.cuInit(0)) in (_STUB_LIBRARY, _NO_DEVICE):
        return []
    if code:
        text = ctypes.c_char_p()
        driver.cuGetErrorString(code, ctypes.byref(text))
        cause = (text.value or b"unknown").decode()
        raise _DriverError(f"Found an NVIDIA driver, but it does not start (CUDA error {code}: {cause}).")

    def number(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        getattr(driver, function)(ctypes.byref(answer), *arguments)
        return answer.value

    def describe(device: int) -> Gpu:
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGetName(name, len(name), device)
        major = number("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
        minor = number("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
        return Gpu(name.value.decode(), (major, minor), divmod(number("cuDriverGetVersion") // 10, 100))

    return [describe(number("cuDeviceGet", index)) for index in range(number("cuDeviceGetCount"))]


def _has_nvidia_card() -> bool:
    with suppress(OSError):
        return any(
            (device / "vendor").read_text().startswith(_NVIDIA_VENDOR)
            and (device / "class").read_text().startswith(_DISPLAY_CLASS)
            for device in _PCI_DEVICES.iterdir()
        )
    return False
