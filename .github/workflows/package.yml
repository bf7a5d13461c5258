# Builds the package for a tag, and attaches it to a draft release. Publishing that is left to a person.
name: Package

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  functions:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        run: test "v$(cargo pkgid lambda-release | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - name: Install cargo-lambda and its linker
        run: |
          python3 -m venv "$RUNNER_TEMP/tools"
          "$RUNNER_TEMP/tools/bin/pip" install cargo-lambda==1.9.2 ziglang==0.17.1
          echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"
      - run: cargo lambda build --release --locked
      - uses: actions/upload-artifact@v4
        with:
          name: functions
          path: target/lambda
          if-no-files-found: error

  package:
    needs: functions
    strategy:
      matrix:
        include:
          # The oldest runners, so that the program asks for no newer C library than it must.
          - {runner: ubuntu-22.04, platform: linux-x86_64}
          - {runner: ubuntu-22.04-arm, platform: linux-arm64}
          - {runner: macos-15, platform: macos-arm64}
    runs-on: ${{ matrix.runner }}
    env:
      NAME: lambda-release-${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          name: functions
          path: binaries
      - run: cargo build --release --locked --package lambda-release
      - run: cp target/release/lambda-release binaries/
      - run: cargo xtask package --binaries binaries --out "$NAME"
      - name: Check that it starts with the backend attached
        run: '"$NAME/lambda-release" --version'
      - name: Collect the one file, and the whole folder
        run: |
          mkdir assets
          cp "$NAME/lambda-release" "assets/$NAME"
          tar -czf "assets/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: assets-${{ matrix.platform }}
          path: assets
          if-no-files-found: error

  draft:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: assets-*
          merge-multiple: true
      - run: sha256sum lambda-release-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." lambda-release-* SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
