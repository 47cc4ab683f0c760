#!/usr/bin/env bash
# Runs every test that talks to Redis on each supported server, from conda-forge, or on
# the packages that are named.
set -euo pipefail
cd "$(dirname "$0")/.."
command -v micromamba >/dev/null || { echo "This needs micromamba, to fetch the servers from conda-forge." >&2; exit 1; }

[ $# -gt 0 ] || set -- redis-server=6.2 redis-server=7.0 redis-server=8 valkey-server
failed=()
for package in "$@"; do
  home="$PWD/.tools/compat/${package/=/-}"
  server="$home/bin/${package%=*}"
  [ -x "$server" ] || micromamba create -q -y -p "$home" -c conda-forge "$package"
  "$server" --version
  DIBS_TEST_REDIS_SERVER="$server" go test -count 1 -p 1 -parallel 8 . ./dibshttp ./internal/{cli,link,migrate,script,store} \
    ./internal/testing/{chaos,scenario,testbed} || failed+=("$package")
done
[ ${#failed[@]} = 0 ] || { echo "Failed on: ${failed[*]}" >&2; exit 1; }
