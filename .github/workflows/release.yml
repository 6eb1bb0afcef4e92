# Builds a wheel and an archive for each platform. For a tag, it attaches them to a draft release.
# It publishes to no registry.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      rust: ${{ steps.read.outputs.rust }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Read the versions
        id: read
        run: |
          version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
          if [ "$GITHUB_REF_TYPE" = tag ] && [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "error: the tag is $GITHUB_REF_NAME, and Cargo.toml has the version $version" >&2
            exit 1
          fi
          sed -n 's/^rust-version = "\(.*\)"/rust=\1/p' Cargo.toml >>"$GITHUB_OUTPUT"

  build:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Collect the licences for the wheel
        run: scripts/third-party-licences >LICENSE-THIRD-PARTY
      # On Linux this builds in a container with glibc 2.28, so that older systems can run the binary.
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          rust-toolchain: ${{ needs.version.outputs.rust }}
          manylinux: "2_28"
          args: --release --locked --out wheels
      - name: Install the wheel outside the checkout
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install wheels/*.whl
      - name: Prepare the sandbox
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Have it reject a wrong change and accept a right one
        run: |
          mkdir "$RUNNER_TEMP/project"
          cd "$RUNNER_TEMP/project"
          ../venv/bin/python -c 'import veriharness'
          check=(../venv/bin/veri check --check 'grep -qx right value')
          [ "$RUNNER_OS" = Linux ] || check+=(--no-sandbox)
          echo wrong >value
          status=0
          "${check[@]}" || status=$?
          [ "$status" = 1 ]
          echo right >value
          "${check[@]}"
      - name: Install the GNU tools that scripts/release uses
        if: runner.os == 'macOS'
        run: |
          brew install coreutils gnu-tar
          for formula in coreutils gnu-tar; do
            echo "$(brew --prefix "$formula")/libexec/gnubin" >>"$GITHUB_PATH"
          done
      - name: Pack the wheel's binary as an archive
        run: |
          scripts/release "$RUNNER_TEMP/venv/bin/veri" "$RUNNER_TEMP/dist"
          cp wheels/*.whl "$RUNNER_TEMP/dist"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: ${{ runner.temp }}/dist
          if-no-files-found: error

  draft:
    needs: build
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Attach the files to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." dist/*
