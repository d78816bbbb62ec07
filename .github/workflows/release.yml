name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  binary:
    strategy:
      matrix:
        # Each is built where it can run. The oldest Ubuntu sets how old a glibc will do.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      RUSTUP_TOOLCHAIN: "1.100"
      CARGO_PROFILE_RELEASE_STRIP: symbols
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked --target "$TARGET"
      - run: release/pack archive dist "target/$TARGET/release/mockyard" "$TARGET"
      - name: Try the archive
        run: |
          tar -xzf "dist/mockyard-$TARGET.tar.gz" -C "$RUNNER_TEMP"
          PATH=$RUNNER_TEMP/mockyard-$TARGET:$PATH
          test "$(mockyard --version)" = "mockyard ${GITHUB_REF_NAME#v}"
          mockyard call --dir examples/billing/plurai_sim refund_invoice '{"invoice_id": "inv_7"}'
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.target }}", path: dist, if-no-files-found: error }

  sdks:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - uses: actions/setup-node@v4
        with: { node-version: 26 }
      - run: npm ci --no-audit --no-fund
      - run: release/pack wheel dist
      - run: release/pack npm dist
      - uses: actions/upload-artifact@v4
        with: { name: sdks, path: dist, if-no-files-found: error }

  publish:
    needs: [binary, sdks]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { path: dist, merge-multiple: true }
      - run: release/pack checksums dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
