# Pi ships about twice a week, and we lean on parts that it does not promise.
name: Newest Pi

on:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/tools
      - run: npm run update:pi
      - run: npm run test:twins
      - run: npm run lint
