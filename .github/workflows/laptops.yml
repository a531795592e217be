# This workflow has never run. Expect to mend some tests the first time that it does.
name: Laptops

on:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest, ubuntu-24.04-arm]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install hatch
      - run: python -m hatch run formsense doctor
      - run: python -m hatch run demo
      - name: Test
        if: ${{ !cancelled() }}
        run: python -m hatch run test --ignore tests/studies/test_report_in_a_browser.py
        env:
          PYTHONUTF8: "1" # for the files that the tests write themselves
