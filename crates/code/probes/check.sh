#!/bin/sh
# Runs one check. A JUnit report that it leaves in its private /tmp is kept.
/bin/sh -c -- "$1" sh 2>&1
code=$?
if [ -n "$VERI_PRIVATE_TMP" ]; then
    find /tmp -xdev -maxdepth 2 -name '*.xml' -type f -exec cp {} "$VERI_REPORTS" \; 2>/dev/null
fi
exit "$code"
