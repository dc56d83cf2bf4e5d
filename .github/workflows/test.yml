name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.resolution }} versions
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.13"]
        resolution: [highest]
        include:
          - {os: ubuntu-latest, python: "3.12", resolution: lowest-direct}
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: ${{ matrix.python }}
          activate-environment: true
      - name: Install the product
        run: uv pip install --compile-bytecode --resolution ${{ matrix.resolution }} --editable .
      - name: Run the demo
        run: koh demo
      - name: Install the extras and the test tools
        run: uv pip install --compile-bytecode --editable ".[energyplus,fmu,dask]" --group dev
      - name: Test
        run: pytest --numprocesses auto --maxprocesses 4 --dist loadfile

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: make lint
