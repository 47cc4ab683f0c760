#!/usr/bin/env bash
# Builds the release into dist/: an archive for each system, the two clients, and checksums.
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

npm pack --silent --pack-destination dist ./clients/js >/dev/null

# Composer takes a version from the package only where there is no tag to give it.
php_version=$(node -p 'require("./clients/js/package.json").version')
mkdir dist/php
cp -R clients/php/{composer.json,LICENSE,README.md,browser,src} dist/php/
COMPOSER_ALLOW_SUPERUSER=1 composer -q -d dist/php config version "$php_version"
(cd dist/php && zip -qr "../dibs-php-$php_version.zip" .)
rm -r dist/php

(cd dist && shasum -a 256 -- * >../SHA256SUMS.tmp && mv ../SHA256SUMS.tmp SHA256SUMS)
ls dist
