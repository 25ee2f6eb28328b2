#!/bin/sh
# ---
# description: Greet someone
# allowed_args: [--loud]
# ---
echo hello "$@"
