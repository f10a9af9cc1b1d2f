#!/bin/sh
# Stands before bubblewrap on Claude Code's PATH. Its sandbox would give each
# command a network and proxy of its own, cut off from the approved hosts and
# from the servers that other commands started. This keeps its rules on files
# and leaves the network to KAIWU's sandbox, which is around both.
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
	# To cover a path that does not exist, it would leave a device in the
	# workspace, on which `git add` fails.
	true--ro-bind) [ ! -e "$2" ] && skip=2 && continue ;;
	true--) options=false ;;
	esac
	set -- "$@" "$argument"
done
exec bwrap "$@"
