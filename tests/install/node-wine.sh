#!/usr/bin/env bash
# Runs Node for Windows under Wine. `runtimes.sh` copies it to `bin`, beside what it needs.
set -uo pipefail

runtimes=$(realpath "$(dirname "$0")/..")
temporary=$(mktemp -d)
trap 'rm -r "$temporary"' EXIT

windows_path() {
	if [[ $1 == /* ]]; then printf 'Z:%s' "${1//\//\\}"; else printf '%s' "$1"; fi
}
args=()
for arg in "$@"; do args+=("$(windows_path "$arg")"); done
PI_CODING_AGENT_DIR=$(windows_path "${PI_CODING_AGENT_DIR:-}")
export PI_CODING_AGENT_DIR WINEPREFIX=$runtimes/wine WINESERVER=/usr/lib/wine/wineserver64 WINEDEBUG=-all
# Wine sets TEMP and TMP itself, and Debian's aborts when TMPDIR is set. So Node sets them, from another variable.
WANTED_TEMP=$(windows_path "${TMPDIR:-/tmp}")
export WANTED_TEMP
args=(--import 'data:text/javascript,process.env.TEMP=process.env.TMP=process.env.WANTED_TEMP' "${args[@]}")
unset TMPDIR
# Without a display, Wine's desktop can start copies of itself without end. Node needs none of these.
export WINEDLLOVERRIDES='explorer.exe,winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d'

# This Wine finds its files in /usr, and every process that it starts ends with the sandbox.
# Node under it can write to a file, but not to a pipe of Linux.
# shellcheck disable=SC2016
bwrap --dev-bind / / --ro-bind "$runtimes/x64/usr" /usr --unshare-pid --proc /proc --die-with-parent \
	/usr/bin/dash -c '/usr/lib/wine/wine64 "$@"; status=$?; $WINESERVER --kill; exit $status' \
	wine "$runtimes/node-windows/node.exe" "${args[@]}" </dev/null >"$temporary/stdout" 2>"$temporary/stderr"
status=$?
cat "$temporary/stdout"
# With FreeType, this Wine hangs as it sets itself up. Without it, it only prints four lines.
sed '/^Wine cannot find the FreeType/,+3d' "$temporary/stderr" >&2
exit $status
