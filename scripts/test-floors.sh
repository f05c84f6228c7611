#!/bin/sh
# Try the oldest DVC and MLflow that pyproject.toml allows, in an environment of their own inside $1.
# Their dependencies are not locked: it is new releases of those that break an old DVC or MLflow.
set -eu
python=$1/bin/python
floors=$1/floors
purelib='import sysconfig; print(sysconfig.get_path("purelib"))'
oldest=$(grep -oE '"(dvc|mlflow)>=[0-9.]+' pyproject.toml | sed 's/"//; s/>=/==/')

"$python" -m venv --clear "$floors"
"$floors/bin/pip" install --quiet --no-compile $oldest pytest "$(grep ^numpy== constraints.txt)" # numba is strict about NumPy
# Everything else, torch above all, is borrowed from the locked environment, which comes later on the path.
"$python" -c "$purelib" > "$("$floors/bin/python" -c "$purelib")/locked.pth"

"$floors/bin/pip" list --local --format=freeze | grep -iE '^(dvc|mlflow|pathspec|sqlalchemy)=='
PYTHONPATH=$PWD "$floors/bin/python" -m pytest -q tests/tracking tests/project/test_pipeline.py
