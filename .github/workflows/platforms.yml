# Builds and tests on the systems that a Linux machine can only compile for.
name: platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      CARGO_PROFILE_RELEASE_LTO: "off"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      - if: runner.os == 'macOS'
        run: brew install bash coreutils findutils flock php redis
      - if: runner.os == 'Windows'
        run: choco install make --no-progress
      - run: make test
      - name: Python and Node, built from source, share the default store
        run: |
          python -m pip install .
          node bindings/node/build.mjs
          python -c "import sluicegate; assert sluicegate.Limiter('api', '1/day').consume('a')"
          node -e "require('assert')(!new (require('.').Limiter)('api', '1/day').consumeSync('a').allowed)"
      - if: runner.os == 'macOS'
        run: make demo

  emulated:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: make check-platforms test-platforms
