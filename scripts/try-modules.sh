#!/usr/bin/env bash
# Installs each adapter module as a user would, but from this repository's HEAD, and runs
# its examples. It fails if a module's go.mod asks for a version of dibs that is too old.
set -euo pipefail
cd "$(dirname "$0")/.."
root=github.com/dibs/dibs commit=$(git rev-parse HEAD) scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD.insteadOf" GIT_CONFIG_VALUE_0="https://$root"
# A module cache of its own, filled from the usual one where that has the module.
GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
export GOPROXY GOPRIVATE=$root GOMODCACHE=$scratch/cache GOFLAGS="-modcacherw -trimpath"

for module in dibsotel dibsgocron; do
  mkdir "$scratch/$module"
  cp "$module/example_test.go" "$scratch/$module/"
  (
    cd "$scratch/$module"
    go mod init "example.com/$module"
    echo "package $module" >doc.go
    go get "$root/$module@$commit"
    go test -mod=mod -v .
    go list -m "$root" "$root/$module"
  )
done
