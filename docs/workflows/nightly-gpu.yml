# Copy to .github/workflows/. Each night it holds the newest code, CuPy and cuML against the
# environment of the last night that passed. Start it once by hand with "accept", for a first one.
name: Nightly GPU gate

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make tonight's environment the baseline without judging it
        type: boolean
        default: false

permissions:
  contents: read

concurrency: nightly-gpu

env:
  STUDY: benchmarks/profiles/quick.toml
  BACKENDS: cupy,cuml
  EXTRAS: cuml-cuda13

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: [self-hosted, linux]  # add the label of the GPU host
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
      - name: Install
        run: |
          kept="$HOME/gpubench-nightly"
          tonight="$kept/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
          printf 'KEPT=%s\nTONIGHT=%s\n' "$kept" "$tonight" >> "$GITHUB_ENV"
          python3 -m venv "$tonight"
          "$tonight/bin/python" -m pip install ".[$EXTRAS]"
      - name: Gate
        if: ${{ !inputs.accept }}
        run: |
          "$TONIGHT/bin/gpubench" gate "$STUDY" --backend "$BACKENDS" --old "$KEPT/baseline" \
            --out runs/gate --json runs/gate.json --junit runs/gate.xml --markdown \
            | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Make it the baseline
        run: ln -sfn "$TONIGHT" "$KEPT/baseline"
      - name: Remove the other environments
        if: ${{ !cancelled() && env.KEPT != '' }}
        run: |
          for folder in "$KEPT"/[0-9]*; do
            [ "$folder" -ef "$KEPT/baseline" ] || rm -rf "$folder"
          done
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: nightly
          path: runs/
          if-no-files-found: ignore
