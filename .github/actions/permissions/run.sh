#!/usr/bin/env bash
# The action's one step: download Pantheon, write the job summary, then check.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
PANTHEON_INSTALL_DIR=$work sh "$GITHUB_ACTION_PATH/../../../.ci/install.sh" | sed -n 1p

# An error may quote a pull request's files, and the runner obeys commands that it finds in the log.
pantheon() {
  local status=0 token
  "$work/pantheon" -C "$INPUT_FOLDER" permissions "$@" 2>"$work/errors" || status=$?
  if [[ -s $work/errors ]]; then
    token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    printf '::stop-commands::%s\n%s\n::%s::\n' "$token" "$(<"$work/errors")" "$token" >&2
  fi
  return $status
}

base=${INPUT_BASE:-${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}}
if [[ -z $base ]]; then
  pantheon check --format github
  exit
fi

pantheon diff --base="$base" --format markdown >"$work/diff" 2>/dev/null ||
  echo "**The comparison failed.** The log says why." >"$work/diff"
{
  printf '### What agents can do\n\n'
  # GitHub drops a summary of more than 1 MiB.
  LC_ALL=C awk '(size += length + 1) > 1000000 { print "\nThe rest is cut. Run pantheon permissions diff to see it."; exit } 1' "$work/diff"
} >>"$GITHUB_STEP_SUMMARY"
pantheon check --format github --base="$base" --allow-widening="${INPUT_ALLOW_WIDENING:-false}"
