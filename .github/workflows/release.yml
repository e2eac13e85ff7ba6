# Needs the repository variable REGISTRY. See docs/releasing.md.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.REGISTRY }}
  REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
  PREFIX: ${{ vars.REGISTRY }}/${{ vars.REGISTRY_OWNER || github.repository_owner }}

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  packages:
    needs: test
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    container: debian:bookworm
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/release packages "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: build/dist

  image:
    needs: test
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: scripts/release image "$GITHUB_REF_NAME"
        env:
          SOURCE: ${{ github.server_url }}/${{ github.repository }}
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.runner }}
          path: build/dist

  publish:
    needs: [packages, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: build/dist
          merge-multiple: true
      - run: scripts/release chart "$GITHUB_REF_NAME" "$PREFIX"
      - run: scripts/release checksums "$GITHUB_REF_NAME"
      # buildah and helm read Docker's credentials too.
      - run: docker login "$REGISTRY" --username "$REGISTRY_USER" --password-stdin <<<"$TOKEN"
        env:
          TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
      - run: scripts/release publish "$GITHUB_REF_NAME" "$PREFIX"
        env:
          GH_TOKEN: ${{ github.token }}
