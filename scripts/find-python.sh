#!/bin/sh
# Print the path of a Python 3.11, the last for which DGL 1.1.3 has wheels.
# If there is none, fetch one into the folder $1. If that fails too, settle for a later Python.
set -u
folder=$1

# Print the first of the other arguments that can make a venv, and whose version meets the condition $1.
first() {
  condition=$1
  shift
  for python in "$@"; do
    "$python" -c "import ensurepip, sys; assert sys.version_info[:2] $condition; print(sys.executable)" \
      2>/dev/null && return
  done
  return 1
}

fetched() {
  first "== (3, 11)" "$folder"/conda/bin/python "$folder"/uv/cpython-3.11*/bin/python3.11
}

fetch_with_conda() {
  for conda in micromamba mamba conda; do
    command -v $conda >/dev/null || continue
    $conda create --yes --quiet --prefix "$folder/conda" --override-channels --channel conda-forge \
      python=3.11 >&2 && return
  done
  return 1
}

# uv downloads builds of Python that need no root. Any pip can install uv itself.
fetch_with_uv() {
  if ! uv=$(command -v uv); then
    uv=$folder/tools/bin/uv
    python3 -m venv "$folder/tools" >/dev/null 2>&1 && "$folder/tools/bin/pip" install --quiet uv >&2 ||
      python3 -m pip install --quiet --upgrade --target "$folder/tools" uv >&2 || return 1
  fi
  # The second variable keeps uv from adding a python3.11 to the user's PATH.
  UV_PYTHON_INSTALL_DIR=$folder/uv UV_PYTHON_INSTALL_BIN=0 "$uv" python install 3.11 >&2
}

first "== (3, 11)" python3.11 python3 python "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.11*/bin/python \
  "$(uv python find --system 3.11 2>/dev/null)" && exit
fetched && exit

echo "Python 3.11 is not installed, or lacks its venv module. Fetching it into $folder." >&2
fetch_with_conda && fetched && exit
fetch_with_uv && fetched && exit

echo "Python 3.11 could not be fetched." >&2
first ">= (3, 12)" python3 python python3.12 python3.13 python3.14 && exit
cat >&2 <<'MESSAGE'
gat-bench needs Python 3.11 or later, with its venv module. Get it with one of
    uv python install 3.11
    pyenv install 3.11
    brew install python@3.11
    apt-get install python3-venv
and run make again, or name it yourself: make run PYTHON=/path/to/python3.11
MESSAGE
exit 1
