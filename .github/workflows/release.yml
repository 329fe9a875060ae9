name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    uses: ./.github/workflows/check.yml

  dist:
    runs-on: ubuntu-24.04
    env:
      RUSTUP_TOOLCHAIN: 1.94.0
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Install the cross-compiler
        run: |
          targets=$(node -p 'require("./scripts/platforms.mjs").PLATFORMS.map(({ target }) => target).join()')
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$targets"
          python3 -m venv "$RUNNER_TEMP/zig"
          "$RUNNER_TEMP/zig/bin/pip" install cargo-zigbuild==0.24.1 ziglang==0.15.2
          echo "$RUNNER_TEMP/zig/bin" >> "$GITHUB_PATH"
      - run: npm run dist
      - run: npm run check:install
      - uses: actions/upload-artifact@v7
        with:
          name: tarball
          path: pi-rollover-*.tgz
          if-no-files-found: error

  # Pi installs that tarball on each real platform, with no cargo on its PATH, and rolls over.
  check:
    name: ${{ matrix.platform }}
    needs: dist
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    env:
      # The flags keep the dev dependencies from building the library, and from bringing a Node of their own.
      CHECK: npm ci --ignore-scripts --no-bin-links && npm run check:tarball -- pi-rollover-*.tgz
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: linux-x64-musl, runner: ubuntu-24.04, image: "node:22-alpine" }
          - { platform: linux-arm64-musl, runner: ubuntu-24.04-arm, image: "node:22-alpine" }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with:
          name: tarball

      - uses: actions/setup-node@v6
        if: ${{ !matrix.image }}
        with:
          node-version: 22
      - name: Install and roll over
        if: ${{ !matrix.image }}
        run: bash -c "$CHECK"

      # Not `container:`, because actions cannot run in Alpine on arm64.
      - name: Install and roll over in ${{ matrix.image }}
        if: matrix.image
        env:
          IMAGE: ${{ matrix.image }}
        run: docker run --rm --volume "$PWD:/source" --workdir /source "$IMAGE" sh -c "$CHECK"

  draft:
    if: github.ref_type == 'tag'
    needs: [tests, check]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: tarball
      # A tag that is not the package's version names no file, and fails.
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" "pi-rollover-${GITHUB_REF_NAME#v}.tgz" --draft --verify-tag --generate-notes
