# shellcheck shell=bash
# Sourced by the other scripts. Installs what is missing on Debian or Ubuntu, as root or with sudo.

have() { command -v "$1" >/dev/null; }

fail() {
    echo "error: $1" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        fail "run this as root first: $*"
    fi
}

# Takes pairs of the form PROGRAM:PACKAGE. PROGRAM may be the path of a file that the package brings.
need_packages() {
    local pair missing=()
    for pair in "$@"; do
        have "${pair%%:*}" || [ -e "${pair%%:*}" ] || missing+=("${pair#*:}")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    have apt-get || fail "install these first: ${missing[*]}"
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

need_rust() {
    local wanted found
    wanted=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    found=$(rustc --version 2>/dev/null | cut -d' ' -f2) || true
    printf '%s\n' "$wanted" "${found:-0}" | sort --check=quiet --version-sort && return 0
    echo "Installing Rust $wanted with rustup" >&2
    if ! have rustup; then
        need_packages curl:curl /etc/ssl/certs/ca-certificates.crt:ca-certificates
        curl --proto '=https' -sSf https://sh.rustup.rs |
            sh -s -- -y --no-modify-path --default-toolchain "$wanted"
    fi
    rustup toolchain install "$wanted" --profile default
    export PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH RUSTUP_TOOLCHAIN=$wanted
}

# Ubuntu has Chromium only as a snap, which cannot start inside another sandbox.
need_browser() {
    if [ -n "${VERI_CHROMIUM:-}" ] || have google-chrome; then
        return 0
    elif ! grep -qsx ID=ubuntu /etc/os-release; then
        need_packages chromium:chromium
    elif ! have chromium || [[ $(command -v chromium) == /snap/* ]]; then
        [ "$(uname -m)" = x86_64 ] || fail "set VERI_CHROMIUM to a Chromium that is not a snap"
        need_packages curl:curl /etc/ssl/certs/ca-certificates.crt:ca-certificates
        local package
        package=$(mktemp --suffix .deb)
        curl -fsSL -o "$package" \
            https://dl.google.com/linux/direct/google-chrome-stable_current_amd64.deb
        chmod a+r "$package"
        need_packages "google-chrome:$package"
        rm "$package"
    fi
}

# All that it takes to build veri and to run the page task.
need_runtime() {
    need_packages c++:build-essential bwrap:bubblewrap tesseract:tesseract-ocr \
        /usr/share/doc/fonts-liberation:fonts-liberation \
        /usr/share/doc/fonts-dejavu-core:fonts-dejavu-core
    need_browser
    need_rust
}

# Temporal and SeaweedFS, which Debian lacks.
need_servers() {
    local servers=$PWD/target/servers
    need_packages curl:curl
    PATH=$PATH:$servers/bin
    have temporal && have weed && return 0
    have micromamba || fail "install temporal and weed, or micromamba: https://mamba.readthedocs.io"
    micromamba create --yes --quiet --prefix "$servers" --override-channels --channel conda-forge \
        temporalio-cli=1.7.0 seaweedfs=4.18 >&2
}

# Debian's part of what the functions below install. Only one apt can run at a time.
need_test_packages() {
    need_packages node:nodejs npm:npm jq:jq openssl:openssl go:golang-go make:make git:git curl:curl
    python3 -c 'import ensurepip' 2>/dev/null || need_packages /usr/share/doc/python3-venv:python3-venv
}

# Claude Code, Codex and Gemini, in scripts/agent-clis/node_modules.
need_agent_clis() {
    local clis=$PWD/scripts/agent-clis
    cmp -s "$clis/package-lock.json" "$clis/node_modules/.installed" && return 0
    npm ci --prefix "$clis" --ignore-scripts --no-audit --no-fund
    # This puts Claude Code's binary in place. No other package needs its install script.
    node "$clis/node_modules/@anthropic-ai/claude-code/install.cjs"
    cp "$clis/package-lock.json" "$clis/node_modules/.installed"
}

# Test runners and web frameworks, in target/runners.
need_runners() {
    local tools=$PWD/target/runners
    cat scripts/runners/{package-lock.json,requirements.txt} | cmp -s - "$tools/installed" && return 0
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --requirement scripts/runners/requirements.txt
    cp scripts/runners/package*.json "$tools"
    npm ci --prefix "$tools" --ignore-scripts --no-audit --no-fund
    cat scripts/runners/{package-lock.json,requirements.txt} >"$tools/installed"
}

# The providers' SDKs, SciPy and Python's linters, in target/python.
need_python_tools() {
    local venv=$PWD/target/python
    cmp -s scripts/requirements.txt "$venv/installed" && return 0
    python3 -m venv --clear "$venv"
    # Few of their modules are ever imported, so compiling them all is wasted.
    "$venv/bin/pip" install --quiet --no-compile --requirement scripts/requirements.txt
    # Harbor's trajectory models need only pydantic, and none of the newer Python that it asks for.
    "$venv/bin/pip" install --quiet --no-compile --no-deps --ignore-requires-python harbor==0.26.0
    cp scripts/requirements.txt "$venv/installed"
}
