#!/usr/bin/env bash
# Prints a wheel's size and the time that pip takes to install it, then runs both gates from that
# environment, outside the checkout. With no argument it builds the wheel first.
#   benches/reward/wheel.sh [WHEEL]
set -euo pipefail
wheel=${1:+$(realpath "$1")}
checkout=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset VERI_BINARY PYTHONPATH
python3 -m venv environment
if [ -z "$wheel" ]; then
    "$checkout/scripts/third-party-licences" >"$checkout/LICENSE-THIRD-PARTY"
    environment/bin/pip wheel --quiet --wheel-dir dist "$checkout"
    wheel=$(realpath dist/*.whl)
fi

echo "$(basename "$wheel"): $(($(wc -c <"$wheel") / 1000000)) MB"
TIMEFORMAT="installed in %1R s, with %1U s of CPU"
time environment/bin/pip install --quiet --no-index --disable-pip-version-check "$wheel"

environment/bin/veri examples >/dev/null
cp "$checkout/examples/pages/.reference/pricing/answer.html" examples/pages/true.html
(cd examples/pages && "$scratch/environment/bin/veri" run pricing.png --agent-command "cp \$VERI_PROJECT/true.html answer.html")
environment/bin/python - <<'PYTHON'
import pathlib
import veriharness

page = pathlib.Path("examples/pages/true.html").read_text()
code = pathlib.Path("examples/code/durations.py").read_text().replace("360", "3600")
assert veriharness.check_page("examples/pages/pricing.png", html=page)
assert veriharness.check_code("examples/code", files={"durations.py": code})
print("Both gates accept, with", veriharness.find_binary())
PYTHON
