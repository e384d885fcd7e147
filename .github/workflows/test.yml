name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # The oldest Rust that Cargo.toml promises. A newer one would bring new lints.
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Every check on Linux
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          # .ci/run installs from this checkout as from a git URL, which a shallow one does not allow.
          fetch-depth: 0
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          # It keeps the wheel of llama-cpp-python, which takes minutes to compile.
          cache: pip
          cache-dependency-path: tests/python/requirements*.txt
      # With micromamba, .ci/run gets llama.cpp's programs.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  others:
    name: Tests on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Rust tests
        run: cargo test --locked --no-fail-fast
      # The tests that need llama.cpp are skipped here.
      - name: Python tests
        env:
          PYTHONUTF8: "1"
        run: |
          pip install --quiet -r tests/python/requirements.txt
          maturin build --out dist
          pip install dist/*.whl
          pytest -q
