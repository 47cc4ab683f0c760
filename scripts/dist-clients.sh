#!/usr/bin/env bash
# Builds the packages for JavaScript, PHP and Python into the folder that is named.
set -euo pipefail
out=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
PATH="$PWD/.tools/bin:$PATH"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

npm pack --silent --offline --pack-destination "$out" ./clients/js >/dev/null

# Composer takes a version from the package only where there is no tag to give it.
version=$(node -p 'require("./clients/js/package.json").version')
mkdir "$scratch/php"
cp -R clients/php/{composer.json,LICENSE,README.md,browser,src} "$scratch/php/"
COMPOSER_ALLOW_SUPERUSER=1 composer -q -d "$scratch/php" config version "$version"
(cd "$scratch/php" && zip -qr "$out/dibs-php-$version.zip" .)

cp -R clients/python "$scratch/"
(cd "$scratch/python" && FLIT_NO_NETWORK=1 flit build --format wheel --no-use-vcs)
mv "$scratch"/python/dist/*.whl "$out/"
