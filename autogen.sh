#!/bin/sh
# Generates the configure script in a git checkout.
set -eu
cd "$(dirname "$0")"
mkdir -p m4
LIBTOOLIZE_OPTIONS=--quiet exec autoreconf --install
