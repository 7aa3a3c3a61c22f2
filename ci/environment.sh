# Sourced by the scripts here. Moves to the project's root, picks the Python, and puts the built package on its path.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Whether `python` is that of a virtual environment with every package of ci/requirements.txt.
has_tools() {
  python - 2>/dev/null <<'END'
import re, sys
from importlib.metadata import distribution
assert sys.prefix != sys.base_prefix
for name in re.findall(r"^[\w-]+", open("ci/requirements.txt").read(), re.MULTILINE):
    distribution(name)
END
}

pick_python() {
  if [[ -d .venv ]] && ! has_tools; then export PATH="$PWD/.venv/bin:$PATH"; fi
}

set_up() {
  ci/setup
  pick_python
}

# Warnings are errors only with the compiler of CI, since each other one finds something else.
werror() {
  if [[ $("${CXX:-c++}" -dumpversion) == 12* ]]; then echo ONEFLOW_WERROR=ON; else echo ONEFLOW_WERROR=OFF; fi
}

pick_python
export PYTHONPATH="$PWD/build/site"
# Lets build folders that lie side by side share compiled objects.
export CCACHE_BASEDIR="${CCACHE_BASEDIR:-$PWD}"
# PyTorch's idle threads would otherwise spin on the cores that the other tests need.
export OMP_WAIT_POLICY=passive
