#!/bin/sh
# Print the path of a Python for which DGL has a wheel.
for python in python3.11 python3 python \
    "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.11*/bin/python "$(uv python find 3.11 2>/dev/null)"; do
  "$python" -c 'import ensurepip, sys; assert sys.version_info[:2] == (3, 11); print(sys.executable)' 2>/dev/null && exit
done
cat >&2 <<'MESSAGE'
gat-bench's locked environment needs Python 3.11, the last for which DGL 1.1.3 has wheels. Get it with one of
    uv python install 3.11
    pyenv install 3.11
    brew install python@3.11
    apt-get install python3.11-venv
and run make again, or name it yourself: make run PYTHON=/path/to/python3.11
MESSAGE
exit 1
