name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  release:
    needs: check
    runs-on: ubuntu-latest
    permissions:
      contents: write
      id-token: write # npm's trusted publishing
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          TAP_TOKEN: ${{ secrets.TAP_TOKEN }}
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: node .ci/npm/pack.mjs dist
      # The launcher goes last, so that nobody gets it before its binaries.
      - if: vars.PUBLISH_NPM == 'true'
        run: |
          if [[ $GITHUB_REF_NAME == *-* ]]; then tag=next; else tag=latest; fi
          for tarball in ./dist/npm/platforms/*.tgz ./dist/npm/*.tgz; do npm publish --tag "$tag" "$tarball"; done
