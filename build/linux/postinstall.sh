#!/bin/sh
# The profile is not shipped in /etc/apparmor.d: before AppArmor 4 it would not parse.
/usr/share/kaiwu/allow-sandbox.sh /usr/bin/kaiwu ||
	echo "The AppArmor profile was not loaded. If attempts cannot start, run: kaiwu doctor" >&2
