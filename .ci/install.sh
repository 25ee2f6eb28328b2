#!/bin/sh
# Downloads a release of Pantheon, checks its SHA-256 and puts the binary in a folder. It changes nothing else.
#
#   PANTHEON_VERSION       a tag such as v1.2.3; the latest by default
#   PANTHEON_INSTALL_DIR   ~/.local/bin by default
#   PANTHEON_RELEASES      a mirror that is laid out as GitHub's releases are
set -eu

fail() {
  printf 'pantheon: %s\n' "$1" >&2
  exit 1
}

choose_build() {
  program=pantheon format=tar.gz
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    MINGW* | MSYS* | CYGWIN*) os=windows program=pantheon.exe format=zip ;;
    *) fail "there is no build for $(uname -s); compile one with Go" ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no build for $(uname -m); compile one with Go" ;;
  esac
}

choose_release() {
  releases=${PANTHEON_RELEASES:-https://github.com/pantheon/pantheon/releases}
  version=${PANTHEON_VERSION:-latest}
  case $version in
    latest) release=${releases%/}/latest/download ;;
    *[!0-9A-Za-z.+-]*) fail "PANTHEON_VERSION must be a tag such as v1.2.3" ;;
    *) release=${releases%/}/download/v${version#v} ;;
  esac
}

download() {
  curl --fail --silent --show-error --location --proto-redir =https --retry 2 --output "$work/$1" --url "$release/$1" ||
    fail "cannot download $1 of the release $version; check PANTHEON_VERSION and your connection"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

# Called on the last line, so that a download of this script that is cut short does nothing.
main() {
  [ $# = 0 ] || fail "this script takes no arguments; set PANTHEON_VERSION or PANTHEON_INSTALL_DIR"
  command -v curl >/dev/null || fail "this script needs curl; install it and try again"
  choose_build
  choose_release
  folder=${PANTHEON_INSTALL_DIR:-${HOME:?set HOME or PANTHEON_INSTALL_DIR}/.local/bin}
  target=$folder/$program
  if [ -L "$target" ] || { [ -e "$target" ] && ! grep -qF github.com/pantheon/pantheon "$target"; }; then
    fail "$target is a link or another program; remove it, or set PANTHEON_INSTALL_DIR"
  fi

  work=$(mktemp -d)
  trap 'rm -rf "$work" "$target.new-$$"' EXIT
  trap 'exit 1' HUP INT TERM
  download checksums.txt
  line=$(grep -E -m 1 "^[0-9a-f]{64}  pantheon_[0-9A-Za-z.+-]+_${os}_$arch\\.$format\$" "$work/checksums.txt") ||
    fail "checksums.txt of the release $version lists no build for $os on $arch"
  archive=${line##* }
  download "$archive"
  [ "$(sha256 "$work/$archive")" = "${line%% *}" ] || fail "$archive does not match its checksum, so nothing was installed; try again"

  case $format in
    zip) unzip -q "$work/$archive" "$program" -d "$work" ;;
    *) tar -xzf "$work/$archive" -C "$work" "$program" ;;
  esac
  # By a rename, since servers may be running the old one.
  { mkdir -p "$folder" && cp "$work/$program" "$target.new-$$" && chmod 755 "$target.new-$$" && mv -f "$target.new-$$" "$target"; } ||
    fail "cannot write $target; set PANTHEON_INSTALL_DIR to a folder of yours"
  installed=$("$target" --version) || fail "$target does not run here"

  printf 'Installed %s at %s\n' "$installed" "$target"
  case :$PATH: in
    *:"$folder":*) echo "Next: pantheon install" ;;
    *) printf 'Next: add %s to your PATH, and run: pantheon install\n' "$folder" ;;
  esac
}

main "$@"
