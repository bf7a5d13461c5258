# Copy this to .github/workflows/, and staging.yaml and production.yaml to the root of your repository.
# README.md, beside it, says which roles and variables it needs.
name: Release

on:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

# One run at a time, so that two never upload to the same function.
concurrency:
  group: release
  cancel-in-progress: false

env:
  APP: shop
  STRATEGY: Canary10Percent5Minutes
  TOOL_URL: ${{ vars.LAMBDA_RELEASE_URL }}
  TOOL_COMMIT: ${{ vars.LAMBDA_RELEASE_COMMIT }}

jobs:
  install:
    runs-on: ubuntu-latest
    steps:
      - id: cache
        uses: actions/cache@v4
        with:
          path: ~/.cargo/bin/lambda-release
          key: lambda-release-${{ env.TOOL_COMMIT }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: cargo install --locked --git "$TOOL_URL" --rev "$TOOL_COMMIT" lambda-release

  staging:
    needs: install
    runs-on: ubuntu-latest
    environment: staging
    # A role can release all that its backend reaches, so each environment has its own.
    env:
      LAMBDA_RELEASE_BACKEND: releases-staging
    steps:
      - uses: actions/checkout@v5
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/lambda-release
          key: lambda-release-${{ env.TOOL_COMMIT }}
          fail-on-cache-miss: true
      - name: Build
        run: mkdir -p dist && cp -R src dist/orders
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      # With exec, the signal that cancels a run reaches the command, and not only its shell.
      - name: Release to staging
        run: >-
          exec lambda-release apply staging.yaml --var APP="$APP" --var COMMIT="$GITHUB_SHA"
          --wait-for-lock 10m --abort-on-exit
      # An artifact keeps neither modes nor links, and an archive does.
      - name: Keep what was released
        run: tar -cf build.tar dist production.yaml
      - uses: actions/upload-artifact@v4
        with:
          name: build
          path: build.tar

  # Give this environment required reviewers. What they approve is this build, whatever staging runs by then.
  production:
    needs: staging
    runs-on: ubuntu-latest
    environment: production
    env:
      LAMBDA_RELEASE_BACKEND: releases-production
    steps:
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cargo/bin/lambda-release
          key: lambda-release-${{ env.TOOL_COMMIT }}
          fail-on-cache-miss: true
      - uses: actions/download-artifact@v5
        with:
          name: build
      - name: Unpack the build
        run: tar -xf build.tar
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - name: Release to production
        run: >-
          exec lambda-release apply production.yaml --var APP="$APP" --var COMMIT="$GITHUB_SHA"
          --var STRATEGY="$STRATEGY" --wait-for-lock 10m --abort-on-exit
