#!/usr/bin/env bash
# Installs those of the named programs that are missing: with apt-get on Debian
# and Ubuntu, with Homebrew on macOS, and into .tools/ where neither has them.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PWD/.tools/bin:$PATH"

on_path() { command -v "$1" >/dev/null; }

is_system() { grep -qsx "ID=$1" /etc/os-release; }

present() {
  case $1 in
    php-symfony-lock) [ -f /usr/share/php/Symfony/Component/Lock/autoload.php ] ;;
    php-laravel-framework) [ -f /usr/share/php/Illuminate/autoload.php ] ;;
    php-*) on_path php && php -r "exit(extension_loaded('${1#php-}') ? 0 : 1);" ;;
    chromium)
      on_path chromium-headless-shell && return # Debian has it, and the tests run much faster in it
      ! is_system debian && { on_path chromium || on_path chromium-browser || on_path google-chrome ||
        [ -d "/Applications/Google Chrome.app" ]; } ;;
    firefox) on_path firefox-esr || on_path firefox || [ -d /Applications/Firefox.app ] ;;
    golangci-lint) on_path golangci-lint && golangci-lint fmt --help >/dev/null 2>&1 ;; # new in version 2
    *) on_path "$1" ;;
  esac
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

with_apt() {
  local packages=() program
  for program in "$@"; do
    case $program in
      cc) packages+=(gcc libc6-dev) ;;
      php) packages+=(php-cli) ;;
      luacheck) packages+=(lua-check) ;;
      phpcs) packages+=(php-codesniffer) ;;
      firefox) if is_system ubuntu; then packages+=(firefox); else packages+=(firefox-esr); fi ;;
      WebKitWebDriver) packages+=(webkit2gtk-driver) ;;
      xvfb-run) packages+=(xvfb) ;;
      shasum) packages+=(perl) ;;
      chromium) if is_system ubuntu; then packages+=(chromium-browser); else packages+=(chromium-headless-shell); fi ;;
      *) packages+=("$program") ;;
    esac
  done
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# Only the one program, since installing Debian's prometheus would start a server.
unpack_promtool() {
  local scratch package=prometheus
  as_root apt-get update -qq
  [ -z "$(apt-cache search --names-only '^promtool$')" ] || package=promtool # apart in newer releases
  scratch=$(mktemp -d)
  (cd "$scratch" && apt-get download -qq "$package" && dpkg-deb -x ./*.deb .)
  install -D "$scratch/usr/bin/promtool" .tools/bin/promtool
  rm -r "$scratch"
}

# Debian has no ruff, and its mypy is too old.
install_python_tool() {
  if [ ! -x ".tools/python/bin/$1" ] && on_path micromamba; then
    micromamba create -q -y -p "$PWD/.tools/python" -c conda-forge 'ruff>=0.12' 'mypy>=1.15' 'flit>=3.11'
  elif [ ! -x ".tools/python/bin/$1" ]; then
    python3 -m venv .tools/python
    .tools/python/bin/pip install -q 'ruff>=0.12' 'mypy>=1.15' 'flit>=3.11'
  fi
  mkdir -p .tools/bin
  ln -sf "../python/bin/$1" .tools/bin/
}

with_brew() {
  local program
  for program in "$@"; do
    present "$program" && continue
    case $program in
      cc) xcode-select --install ;;
      redis-server) brew install redis ;;
      php-redis) printf '\n\n\n\n\n\n\n' | pecl install redis ;;
      php-symfony-lock | php-laravel-framework) echo "Homebrew has no $program: its tests need Debian or Ubuntu." >&2 ;;
      php-*) brew install php ;;
      npm) brew install node ;;
      promtool) brew install prometheus ;;
      phpcs) brew install php-code-sniffer ;;
      firefox) brew install --cask firefox ;;
      chromium) brew install --cask google-chrome ;;
      *) brew install "$program" ;;
    esac
  done
}

missing=() packaged=()
for program in "$@"; do
  present "$program" || missing+=("$program")
done
[ ${#missing[@]} -gt 0 ] || exit 0
echo "Missing, and now being installed: ${missing[*]}"

for program in "${missing[@]}"; do
  if [ "$program" = golangci-lint ] && on_path micromamba; then # minutes quicker than building it
    micromamba create -q -y -p "$PWD/.tools/conda" -c conda-forge 'golangci-lint>=2.12'
    mkdir -p .tools/bin
    ln -sf ../conda/bin/golangci-lint .tools/bin/
  elif [ "$program" = golangci-lint ]; then
    GOBIN="$PWD/.tools/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
  elif [[ $program =~ ^(ruff|mypy|flit)$ ]]; then
    install_python_tool "$program"
  elif [ "$program" = promtool ] && on_path apt-get; then
    unpack_promtool
  else
    packaged+=("$program")
  fi
done

if [ ${#packaged[@]} -gt 0 ]; then
  if on_path apt-get; then
    with_apt "${packaged[@]}"
  elif on_path brew; then
    with_brew "${packaged[@]}"
  else
    echo "Neither apt-get nor Homebrew is here. Install these, and run this again: ${packaged[*]}" >&2
    exit 1
  fi
fi

for program in "${missing[@]}"; do
  present "$program" || { echo "$program is still missing." >&2; exit 1; }
done
