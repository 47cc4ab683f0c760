#!/usr/bin/env bash
# Runs every test that talks to Redis on each supported server, from conda-forge, or on
# the packages that are named. The tests mostly wait, so two servers are tested at a time.
set -euo pipefail
cd "$(dirname "$0")/.."
command -v micromamba >/dev/null || { echo "This needs micromamba, to fetch the servers from conda-forge." >&2; exit 1; }

server_of() { echo "$PWD/.tools/compat/${1/=/-}/bin/${1%=*}"; }

test_on() {
  local server report status=0
  server=$(server_of "$1")
  report=$(DIBS_TEST_REDIS_SERVER="$server" go test -count 1 -p 1 -parallel 8 . ./dibshttp ./internal/{cli,link,migrate,script,store} \
    ./internal/testing/{chaos,scenario,testbed} 2>&1) || status=1
  printf '%s\n%s\n' "$("$server" --version)" "$report"
  return "$status"
}

[ $# -gt 0 ] || set -- redis-server=6.2 redis-server=7.0 redis-server=8 valkey-server
for package in "$@"; do
  server=$(server_of "$package")
  [ -x "$server" ] || micromamba create -q -y -p "${server%/bin/*}" -c conda-forge "$package"
done

export -f server_of test_on
# shellcheck disable=SC2016 # the inner shell expands it
printf '%s\n' "$@" | xargs -P 2 -n 1 bash -c 'test_on "$0"'
