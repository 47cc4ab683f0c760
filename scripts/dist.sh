#!/usr/bin/env bash
# Builds the release into dist/: an archive for each system, the three clients, and checksums.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags --always --dirty)}
rm -rf dist
mkdir dist

for target in {linux,darwin,windows}/{amd64,arm64}; do
  os=${target%/*} arch=${target#*/}
  name="dibs_${version}_${os}_$arch"
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -buildvcs=auto -trimpath -ldflags "-s -w -X main.version=$version" -o "dist/$name/" ./cmd/dibs
  cp -R LICENSE CHANGELOG.md deploy "dist/$name/"
  if [ "$os" = windows ]; then
    (cd dist && zip -qr "$name.zip" "$name")
  else
    tar -C dist -czf "dist/$name.tar.gz" "$name"
  fi
  rm -r "dist/$name"
done

scripts/dist-clients.sh dist

(cd dist && shasum -a 256 -- * >../SHA256SUMS.tmp && mv ../SHA256SUMS.tmp SHA256SUMS)
ls dist
