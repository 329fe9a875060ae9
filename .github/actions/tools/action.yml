name: Tools
description: Installs what the tests and linters need beyond the runner's own Rust.

runs:
  using: composite
  steps:
    - uses: actions/setup-node@v6
      with:
        node-version: 22
        cache: npm
    - shell: bash
      run: sudo apt-get update && sudo apt-get install --yes tmux
