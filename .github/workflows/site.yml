# Publishes the page in web/ with GitHub Pages. In the repository's settings, the source of Pages must be GitHub Actions.
name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: site

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rustfmt --target wasm32-unknown-unknown
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Build and test the optimized page
        # The runner has Chrome, and Ubuntu's Chromium is a snap.
        run: CHROMIUM=$(command -v google-chrome) .ci/web --release
      - name: Hold the download to 2.5 MB
        run: test "$(tar -cz web/dist | wc -c)" -lt 2500000
      - uses: actions/upload-pages-artifact@v4
        with:
          path: web/dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
