#!/bin/sh
# Generates the configure script in a git checkout.
set -eu
exec autoreconf --install "$(dirname "$0")"
