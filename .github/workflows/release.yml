# On a tag such as v1.2.3, publishes an archive for each platform, and their checksums.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    permissions:
      contents: read
    strategy:
      matrix:
        include:
          # The older Ubuntu, since a binary needs the glibc that it was built with.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      RUSTUP_TOOLCHAIN: 1.95.0-${{ matrix.target }}
      NAME: teamai-${{ github.ref_name }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
          cargo build --profile dist --locked --package teamai
      - name: Check the version, and run the demo
        run: |
          teamai=$PWD/target/dist/teamai
          cd "$RUNNER_TEMP"
          if [ "$("$teamai" --version)" != "teamai ${GITHUB_REF_NAME#v}" ]; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version in Cargo.toml"
            exit 1
          fi
          "$teamai" demo
      - name: Pack
        run: |
          teamai=$PWD/target/dist/teamai
          if [ "$RUNNER_OS" = Windows ]; then teamai=$teamai.exe; fi
          mkdir -p dist "$NAME/completions"
          cp -R "$teamai" README.md docs "$NAME"
          "$teamai" man --out "$NAME/man/man1"
          for pair in bash:teamai.bash zsh:_teamai fish:teamai.fish powershell:teamai.ps1 elvish:teamai.elv; do
            "$teamai" completions "${pair%:*}" > "$NAME/completions/${pair#*:}"
          done
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$NAME.zip" "$NAME"
          else
            tar -czf "dist/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error
          retention-days: 7

  # The only job that may write. It runs nothing that was built.
  publish:
    needs: build
    permissions:
      contents: write
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum teamai-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes teamai-* SHA256SUMS
