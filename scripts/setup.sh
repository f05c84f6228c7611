#!/bin/sh
# Make or update the virtual environment $1, with the versions of constraints.txt. docs/install.md explains
# the variables PYTHON, TORCH_BUILD, TORCH_INDEX and DGL_WHEELS.
set -eu
: "${TORCH_INDEX:=https://download.pytorch.org/whl}" "${DGL_WHEELS:=https://data.dgl.ai/wheels/cu121}"
DGL_CUDA_WHEEL=dgl-1.1.3%2Bcu121-cp311-cp311-manylinux1_x86_64.whl
torch=$(grep '^torch==' constraints.txt)

fail() {
  echo "$*" >&2
  exit 2
}
pip() {
  "$venv/bin/python" -m pip --quiet "$@"
}
python_is() {
  "$1" -c "import sys; sys.exit(not sys.version_info[:2] $2)"
}

installed_build() {
  case $("$venv/bin/python" -c 'from importlib.metadata import version; print(version("torch"))' 2>/dev/null) in
    "") ;;
    *+cpu) echo cpu ;;
    *+cu126) echo cu126 ;;
    *) echo pypi ;;
  esac
}

# On Linux, PyPI's torch brings several GB of CUDA libraries. A login node needs them for its cluster's GPUs.
suitable_build() {
  if [ "$(uname)" != Linux ] || [ -e /dev/nvidiactl ] || command -v nvidia-smi >/dev/null ||
    command -v sbatch >/dev/null; then echo pypi; else echo cpu; fi
}

# pip's own configuration comes first, since a site's mirror may have the build.
download_torch() {
  pip download --no-deps --dest "$wheels" "$torch+$1" 2>/dev/null ||
    pip download --no-deps --dest "$wheels" --index-url "$TORCH_INDEX/$1" "$torch+$1"
}

case ${TORCH_BUILD:=} in
  "" | cpu | pypi) ;;
  cu126) [ "$(uname -sm)" = "Linux x86_64" ] || fail "DGL's CUDA build is for Linux on x86-64." ;;
  *) fail "TORCH_BUILD is cpu, pypi or cu126, not $TORCH_BUILD." ;;
esac
if [ "$(uname)" = Darwin ]; then
  [ "$(uname -m)" = arm64 ] && [ "$(sw_vers -productVersion | cut -d. -f1)" -ge 14 ] ||
    fail "The locked torch needs macOS 14 or later on Apple silicon."
  [ "$TORCH_BUILD" != cpu ] || TORCH_BUILD=pypi # there, PyPI's is the CPU build
fi

mkdir -p "$1"
venv=$(cd "$1" && pwd)
if ! pip --version >/dev/null 2>&1; then
  python=${PYTHON:-$(sh scripts/find-python.sh "$venv/python")}
  python_is "$python" ">= (3, 11)" || fail "gat-bench needs Python 3.11 or later, and $python is not that."
  "$python" -m venv "$venv"
fi

installed=$(installed_build)
build=${TORCH_BUILD:-${installed:-$(suitable_build)}}
if [ "$build" = cu126 ] && ! python_is "$venv/bin/python" "== (3, 11)"; then
  fail "DGL needs Python 3.11, and $1 has another. Delete $1, and run: make setup-cuda PYTHON=/path/to/python3.11"
fi

echo "Installing gat-bench in $1, with torch's $build build. The first time takes some minutes."
no_torch="torch's $build build could not be fetched from $TORCH_INDEX. TORCH_INDEX can name a mirror."
wheels=$venv/wheels
trap 'rm -rf "$wheels"' EXIT
if [ "$build" != "$installed" ]; then
  # Download first, so that a failure leaves what is installed alone.
  if [ "$build" = cu126 ]; then
    pip download --no-deps --dest "$wheels" "$DGL_WHEELS/$DGL_CUDA_WHEEL" ||
      fail "DGL's CUDA build could not be fetched from $DGL_WHEELS. DGL_WHEELS can name a mirror."
    download_torch cu126 || fail "$no_torch"
  elif [ "$build" = cpu ] && ! download_torch cpu; then
    [ -z "$TORCH_BUILD" ] || fail "$no_torch"
    echo "torch's CPU build could not be fetched. Taking PyPI's, with its CUDA libraries." >&2
  fi
  rm -f "$venv/.ready"
  # Some of NVIDIA's packages for CUDA 12 and 13 write to the same files.
  outdated=$("$venv/bin/python" -m pip list --format=freeze | grep -E '^(torch=|dgl=|nvidia-|cuda-|triton=)' | cut -d= -f1)
  [ -z "$outdated" ] || pip uninstall --yes $outdated
  set -- "$wheels"/*.whl
  [ ! -e "$1" ] || pip install --no-deps "$@"
fi

constraints=constraints.txt
if [ "$build" = cu126 ]; then
  # CUDA 12's libraries have names of their own, and torch fixes their versions. These two names are shared.
  sed '/^cuda-toolkit=/d; s/^cuda-bindings=.*/cuda-bindings==12.9.11/' constraints.txt > "$venv/constraints.txt"
  constraints=$venv/constraints.txt
fi
pip install --constraint "$constraints" --editable '.[pipeline,slurm,pyg,dev]'
touch "$venv/.ready"

"$venv/bin/python" - <<'PYTHON'
import importlib.util, platform

if not importlib.util.find_spec("dgl"):
    print(
        f"DGL has no wheel for Python {platform.python_version()} here. Tables 2 and 3 need none. Missing are "
        "the dgl backend, the cross-check against it, layers written for DGL, and the tests of these."
    )
PYTHON
