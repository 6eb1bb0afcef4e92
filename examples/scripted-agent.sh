#!/bin/sh
# A SCRIPTED agent for scripts/demo. It calls no model and ignores its prompt: it is given the right
# page, hands it in with two mistakes in epoch 1, and hands it in whole after that.
set -eu
right_page=$1

if [ "$VERI_EPOCH" = 1 ]; then
    sed -e '/id="guarantee"/d' -e 's/\([$]\)29</\149</' "$right_page" >answer.html
else
    cp "$right_page" answer.html
fi
