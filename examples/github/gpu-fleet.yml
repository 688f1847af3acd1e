# Probes each GPU runner, fails where one is slower than its stored baseline, and publishes the fleet report.
#
# 1. Copy this file to .github/workflows/, and list your runners in the matrix.
# 2. Set the repository variable ARCHTUNE_REPOSITORY to the OWNER/NAME of your copy of archtune.
# 3. Run it once. It fails for lack of baselines: commit each runs-NAME artifact as gpu-baselines/NAME/.
name: GPU fleet

on:
  workflow_dispatch:
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    # The archive runs wherever glibc is at least as new as here.
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.ARCHTUNE_REPOSITORY }}
          persist-credentials: false
      - run: scripts/setup.sh test && scripts/package.sh
      - uses: actions/upload-artifact@v4
        with:
          name: archtune
          path: dist/*.tar.gz

  probe:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: nvidia, runner: [self-hosted, linux, nvidia], percent: 5}
          - {name: amd, runner: [self-hosted, linux, amd], percent: 5}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    # Two jobs on one GPU would measure each other.
    concurrency: gpu-${{ matrix.name }}
    env:
      NAME: ${{ matrix.name }}
      PERCENT: ${{ matrix.percent }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: archtune
      - run: mkdir archtune && tar -xzf archtune-*.tar.gz -C archtune --strip-components=1
      - name: Probe five times
        # An empty store for each run, or a figure from an earlier probe could stand in for a lost one.
        run: |
          for run in 1 2 3 4 5; do
            ARCHTUNE_CACHE_DIR="$RUNNER_TEMP/store-$run" archtune/bin/archtune probe -o "runs/$run.json"
          done
          cp runs/3.json "$NAME.json"
      - uses: actions/upload-artifact@v4
        with:
          name: runs-${{ matrix.name }}
          path: runs/
      - uses: actions/upload-artifact@v4
        with:
          name: profile-${{ matrix.name }}
          path: ${{ matrix.name }}.json
      - name: Gate against the baseline
        run: |
          archtune/bin/archtune compare "gpu-baselines/$NAME" runs --format md \
            --fail-on-regression "$PERCENT" | tee -a "$GITHUB_STEP_SUMMARY"

  fleet:
    needs: [build, probe]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: archtune
      - uses: actions/download-artifact@v4
        with:
          pattern: profile-*
          path: profiles
          merge-multiple: true
      - name: Report on the fleet
        run: |
          mkdir archtune && tar -xzf archtune-*.tar.gz -C archtune --strip-components=1
          archtune/bin/archtune report profiles --format md >>"$GITHUB_STEP_SUMMARY"
          archtune/bin/archtune report profiles -o fleet.html
      - uses: actions/upload-artifact@v4
        with:
          name: fleet-report
          path: fleet.html
