name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The OpenStack lab is made of Debian 12's packages.
    container: buildpack-deps:bookworm
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --tag mooring .
      - run: docker run --rm --read-only --cap-drop ALL --network none mooring --version
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: helm/kind-action@v1
        with:
          cluster_name: mooring
      - name: Run the image as Pods
        run: |
          docker tag mooring mooring:test
          kind load docker-image mooring:test --name mooring
          kubectl label namespace kube-system mooring.internal/disposable=true
          npm run test:pods

  publish:
    if: github.ref_type == 'tag'
    needs: [test, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
        with:
          version: v3.19.0
      - uses: docker/setup-buildx-action@v3
      # Helm reads Docker's credentials too.
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      # The chart is packaged first, which checks the tag, and pushed last, so that it never names a missing image.
      - name: Publish the image and the chart
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}
          version=${GITHUB_REF_NAME#v}
          .ci/package-chart "$GITHUB_REF_NAME" "$image" "$RUNNER_TEMP"
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$image:$version" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --push .
          helm push "$RUNNER_TEMP/mooring-$version.tgz" "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
