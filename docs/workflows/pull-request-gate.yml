# Copy to .github/workflows/. It fails a pull request that makes a cell of the study worse.
name: Regression gate

on: pull_request

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

env:
  STUDY: benchmarks/profiles/quick.toml
  BACKENDS: sklearn,numpy

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        run: python -m pip install .
      - name: Gate
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          git fetch --depth 1 origin "$BASE"
          python -m gpubench gate "$STUDY" --backend "$BACKENDS" --old-ref "$BASE" \
            --out runs/gate --json runs/gate.json --junit runs/gate.xml --markdown \
            | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: runs/
