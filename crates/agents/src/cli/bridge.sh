#!/bin/bash
# Joins an MCP client's stdio to the harness, which listens on loopback outside the sandbox.
# $1 is a file that holds the port and this turn's password.
read -r port password <"$1"
exec 3<>"/dev/tcp/127.0.0.1/$port" || exit
printf %s "$password" >&3
cat <&3 &
cat >&3
kill "$!"
