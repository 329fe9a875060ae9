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
  # Each library is built on its own platform, so the build script can prove that it loads.
  build:
    name: ${{ matrix.library }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # A library needs the glibc that it was built on, or a newer one. Bullseye has 2.31.
          - { library: linux-x64, runner: ubuntu-24.04, image: "node:22-bullseye" }
          - { library: linux-arm64, runner: ubuntu-24.04-arm, image: "node:22-bullseye" }
          - { library: linux-x64-musl, runner: ubuntu-24.04, image: "node:22-alpine" }
          - { library: linux-arm64-musl, runner: ubuntu-24.04-arm, image: "node:22-alpine" }
          - { library: darwin-x64, runner: macos-15-intel }
          - { library: darwin-arm64, runner: macos-15 }
          - { library: win32-x64, runner: windows-2025 }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      # Not `container:`, because actions cannot run in Alpine on arm64.
      - name: Build in ${{ matrix.image }}
        if: matrix.image
        env:
          IMAGE: ${{ matrix.image }}
        run: |
          docker run --rm --volume "$PWD:/source" --workdir /source "$IMAGE" sh -ec '
            if command -v apk; then apk add --no-cache build-base curl; fi
            curl --proto =https -sSf -o /tmp/rustup.sh https://sh.rustup.rs
            sh /tmp/rustup.sh -y --profile minimal
            . ~/.cargo/env
            node scripts/build.mjs
          '

      - uses: actions/setup-node@v5
        if: ${{ !matrix.image }}
        with:
          node-version: 22
      - name: Build
        if: ${{ !matrix.image }}
        run: node scripts/build.mjs

      - uses: actions/upload-artifact@v4
        with:
          name: native-${{ matrix.library }}
          path: native/${{ matrix.library }}.*.node
          if-no-files-found: error

  pack:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          pattern: native-*
          merge-multiple: true
          path: native
      - run: npm run check:install
      - run: npm pack
      - name: Check that the tarball has seven libraries, all built from the same sources
        run: |
          tar -tzf pi-rollover-*.tgz | grep '\.node$' | tee libraries.txt
          test "$(wc -l < libraries.txt)" -eq 7
          test "$(cut -d. -f2 libraries.txt | sort -u | wc -l)" -eq 1
      - uses: actions/upload-artifact@v4
        with:
          name: tarball
          path: pi-rollover-*.tgz
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: tarball
      # A tag that is not the package's version names no file, and fails.
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" "pi-rollover-${GITHUB_REF_NAME#v}.tgz" --draft --verify-tag --generate-notes
