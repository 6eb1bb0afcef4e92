#!/bin/sh
# Stands in for an interpreter in a check that sets the variable which loads its probe.
name=${0##*/}
case "$PYTHONPATH" in
*"$VERI_PROBES"*) ;;
*) export PYTHONPATH="$VERI_PROBES/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
case "$NODE_OPTIONS" in
*"$VERI_PROBES"*) ;;
*) export NODE_OPTIONS="$NODE_OPTIONS $VERI_NODE_OPTIONS" ;;
esac
IFS=:
for folder in $PATH; do
    if [ "$folder" != "$VERI_PROBES/bin" ] && [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then
        exec "$folder/$name" "$@"
    fi
done
echo "$name: not found" >&2
exit 127
