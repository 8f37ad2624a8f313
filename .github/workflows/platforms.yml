# Builds Isomer on each system and CPU, and checks that real hardware gives the pinned bits.
name: platforms

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  bits:
    name: ${{ matrix.target }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        # The command and the tests are given the target by name, so neither can pass by falling back to bytecode.
        include:
          - { runner: ubuntu-24.04, java: temurin, target: avx2 }
          - { runner: ubuntu-24.04-arm, java: temurin, target: neon }
          - { runner: macos-15-intel, java: temurin, target: avx2 }
          - { runner: macos-15, java: temurin, target: neon }
          - { runner: windows-2025, java: temurin, target: avx2 }
          # Isomer emits no machine code for Windows on ARM. Microsoft builds a JDK 25 for it.
          - { runner: windows-11-arm, java: microsoft, target: jvm }
    defaults:
      run:
        # On Windows this is Git's.
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      ISOMER: unpacked/bin/isomer${{ startsWith(matrix.runner, 'windows') && '.cmd' || '' }}
      ISOMER_START_CACHE: "off"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-java@v5
        with:
          distribution: ${{ matrix.java }}
          java-version: "25"
          cache: maven

      - name: Build the archive
        run: |
          mvn -B -ntp -pl dist -am -Dmaven.test.skip=true package
          mkdir unpacked
          tar -xzf dist/target/isomer-*.tar.gz -C unpacked --strip-components 1

      - name: Check every target against the interpreter
        run: '"$ISOMER" doctor --check'

      - name: Run the command on the runner's target
        if: ${{ !cancelled() }}
        run: '"$ISOMER" demo --target "$TARGET"'

      - name: Check the pinned digests, the ops and the schedules
        if: ${{ !cancelled() }}
        run: >-
          mvn -B -ntp -pl models -am test "-Disomer.target=$TARGET"
          -Dtest=PinnedDigestsTest,StoredResultsTest,OpHarnessTest,FuzzTest
          -Dfuzz.cases=200 -Dsurefire.failIfNoSpecifiedTests=false -Dmaven.test.failure.ignore=true

      - name: Require that those tests ran and passed
        if: ${{ !cancelled() }}
        run: |
          for test in PinnedDigestsTest StoredResultsTest OpHarnessTest FuzzTest; do
            grep -E 'Tests run: [1-9][0-9]*, Failures: 0, Errors: 0, Skipped: 0' ./*/target/surefire-reports/*."$test".txt
          done
