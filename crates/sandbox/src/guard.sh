#!/bin/sh
# Runs its arguments, and kills its process group as soon as the harness's end of descriptor 9 closes.
# That happens however the harness dies. Linux's parent-death signal alone would not do: it follows
# the thread that started the process, and other systems lack it.
{ read -r _ <&9; kill -s KILL 0; } >/dev/null 2>&1 &
watcher=$!
"$@"
code=$?
{ kill -s KILL "$watcher"; wait "$watcher"; } 2>/dev/null
exit "$code"
