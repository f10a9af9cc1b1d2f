#!/bin/sh
# Stands before bubblewrap on Claude Code's PATH. It keeps the rule of Claude
# Code's sandbox, which folders may be written, and drops two that break
# projects and guard nothing inside KAIWU's sandbox:
# - Each command would get a network and proxy of its own, cut off from the
#   approved hosts and from the servers that other commands started.
# - Files such as .gitmodules would be read-only, and where they do not exist
#   would become devices, on which `git add` fails.
PATH=${PATH#"${0%/*}:"}
skip=0 options=true
for argument do
	shift
	if [ "$skip" -gt 0 ]; then
		skip=$((skip - 1))
		continue
	fi
	case $options$argument in
	true--unshare-net) continue ;;
	true--setenv) skip=2 && continue ;;
	true--ro-bind)
		case $2 in "${KAIWU_WRITABLE_WORKSPACE:-none}"/*) skip=2 && continue ;; esac
		;;
	true--) options=false ;;
	esac
	set -- "$@" "$argument"
done
exec bwrap "$@"
