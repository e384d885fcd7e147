# A tag such as v1.2.3 builds the command, the wheels and the sdist, tries each, and attaches them to a draft release.
# Started by hand, it only builds and tries them. Nothing is uploaded to a package registry.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  # Each is built on a machine of its own kind, so that it can be tried there.
  command:
    name: Command for ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - name: Build against glibc 2.17, as the wheels are
        if: runner.os == 'Linux'
        run: |
          pip install --quiet cargo-zigbuild
          cargo zigbuild --locked --release --target "$TARGET.2.17"
      - name: Build
        if: runner.os != 'Linux'
        env:
          # The command then needs no Visual C++ runtime to be installed.
          RUSTFLAGS: ${{ runner.os == 'Windows' && '-C target-feature=+crt-static' || '' }}
        run: cargo build --locked --release --target "$TARGET"
      - name: Try and pack it
        run: |
          program=target/$TARGET/release/gguf2spm
          ending=tar.gz
          if [ "$RUNNER_OS" = Windows ]; then program=$program.exe ending=zip; fi
          python .ci/try_package.py "$program"
          folder=gguf2spm-$TARGET
          mkdir dist "$folder"
          cp -R "$program" README.md CHANGELOG.md docs LICENSE-* "$folder"
          mkdir "$folder/web" && cp web/README.md "$folder/web"
          if [ "$ending" = zip ]; then packer=zipfile; else packer=tarfile; fi
          python -m "$packer" --create "dist/$folder.$ending" "$folder"
      - uses: actions/upload-artifact@v6
        with:
          name: command-${{ matrix.target }}
          path: dist
          if-no-files-found: error

  wheel:
    name: Wheel for ${{ matrix.target }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64, args: --zig }
          - { runner: ubuntu-24.04-arm, target: aarch64, args: --zig }
          - { runner: macos-15-intel, target: x86_64 }
          - { runner: macos-15, target: aarch64 }
          - { runner: windows-2025, target: x64 }
          - { runner: windows-11-arm, target: aarch64 }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          target: ${{ matrix.target }}
          # On Linux, Zig links against the old glibc, so no container is needed.
          manylinux: "2014"
          container: "off"
          args: --release --out dist ${{ matrix.args }}
      - run: python .ci/try_package.py dist/*.whl
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  sdist:
    name: Source distribution
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # The oldest Python that pyproject.toml promises.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.9"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: ${{ env.RUSTUP_TOOLCHAIN }}
          command: sdist
          args: --out dist
      - name: The tag names the version
        if: github.ref_type == 'tag'
        run: ls "dist/gguf2spm-${GITHUB_REF_NAME#v}.tar.gz"
      - run: python .ci/try_package.py dist/*.tar.gz
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist
          if-no-files-found: error

  draft:
    name: Draft the release
    if: github.event_name == 'push'
    needs: [command, wheel, sdist]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          (cd dist && sha256sum -- *) > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/* SHA256SUMS
