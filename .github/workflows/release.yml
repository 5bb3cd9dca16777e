# Builds every package for every platform, tests them, and drafts a release. It publishes to no registry.
name: release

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
  # zig links them all. Apache's module needs the headers of a machine with its processor.
  build:
    strategy:
      fail-fast: false
      matrix:
        target:
          - x86_64-unknown-linux-gnu
          - aarch64-unknown-linux-gnu
          - x86_64-unknown-linux-musl
          - aarch64-unknown-linux-musl
          - x86_64-apple-darwin
          - aarch64-apple-darwin
          - x86_64-pc-windows-gnu
          - aarch64-pc-windows-gnullvm
    runs-on: ${{ matrix.target == 'aarch64-unknown-linux-gnu' && 'ubuntu-24.04-arm' || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --requirement packaging/requirements.txt
      - if: endsWith(matrix.target, 'linux-gnu')
        run: scripts/need command apxs apache2-dev
      - run: python packaging/build.py ${{ matrix.target }}
      # In a tar file, since an artifact keeps no permissions.
      - run: tar cf ${{ matrix.target }}.tar dist target/dist/native
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: ${{ matrix.target }}.tar

  load:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-gnu, runner: windows-2025 }
          - { target: aarch64-pc-windows-gnullvm, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.target }}
      - run: tar xf ${{ matrix.target }}.tar
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: ${{ !endsWith(matrix.target, 'musl') }}
        run: python packaging/load.py ${{ matrix.target }}
      - uses: actions/setup-python@v5
        with:
          python-version: "3.14t"
      - if: ${{ !endsWith(matrix.target, 'musl') }}
        run: python packaging/load.py ${{ matrix.target }}
      - if: endsWith(matrix.target, 'musl')
        run: |
          docker run --rm --volume "$PWD:/checkout:ro" python:3.11-alpine \
            sh -c 'apk add nodejs && python /checkout/packaging/load.py ${{ matrix.target }}'

  bundle:
    needs: load
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: "8"
      - uses: actions/download-artifact@v4
        with:
          path: target/artifacts
          merge-multiple: true
      - run: for part in target/artifacts/*.tar; do tar xf "$part"; done
      # The tests install from this checkout's main.
      - run: git checkout -B main
      - run: make bundle test-bundled
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist
      - if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          test -e "dist/sluicegate-${GITHUB_REF_NAME#v}.tgz" || { echo "The tag is not Cargo.toml's version"; exit 1; }
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
