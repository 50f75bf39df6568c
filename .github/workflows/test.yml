name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Linux x86-64
            runner: ubuntu-24.04
          - name: Linux aarch64
            runner: ubuntu-24.04-arm
          - name: macOS arm64
            runner: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # The tools take from conda-forge whatever the runner lacks.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Fetch Fashion-MNIST's test set, which only Debian packages
        run: |
          folder="$RUNNER_TEMP/fashion-mnist"
          source=https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion
          for name in t10k-images-idx3-ubyte.gz t10k-labels-idx1-ubyte.gz; do
            curl --fail --location --create-dirs --output "$folder/$name" "$source/$name"
          done
          echo "LCE_FASHION_MNIST_DIR=$folder" >> "$GITHUB_ENV"
      - run: tools/test
      - name: Test with Accelerate
        if: runner.os == 'macOS'
        run: tools/bazel test --config=accelerate //larq_compute_engine/tflite/kernels/accelerate/...
      - name: Time the NEON products
        if: runner.arch == 'ARM64'
        run: tools/bazel run //benchmarks/arm:time_products
