#!/usr/bin/env bash
# Deals with Ubuntu's AppArmor rule against user namespaces. Elsewhere it does nothing.
#   allow-sandbox.sh PROGRAM            installs a profile for that copy of KAIWU
#   allow-sandbox.sh --remove PROGRAM   removes the profile
#   allow-sandbox.sh --everyone         says how to lift the rule: test programs have no fixed path
set -euo pipefail

rule=apparmor_restrict_unprivileged_userns
[ -e /proc/sys/kernel/$rule ] || exit 0

fail() {
	printf '%s\n' "$@" >&2
	exit 1
}

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

nested_sandbox_works() {
	local sandbox=(bwrap --unshare-all --dev-bind / /)
	"${sandbox[@]}" "${sandbox[@]}" true 2>/dev/null
}

if [ "$1" = --everyone ]; then
	nested_sandbox_works ||
		fail "AppArmor keeps the tests from making a sandbox. Lift its rule until the next boot, then try again:" \
			"  sudo sysctl kernel.$rule=0" \
			"and, if that file exists:" \
			"  sudo apparmor_parser --remove /etc/apparmor.d/bwrap-userns-restrict"
	exit
fi

program=$(realpath -m "${!#}")
name=kaiwu
[ "$program" = /usr/bin/kaiwu ] || name=kaiwu-$(cksum <<<"$program" | cut -d ' ' -f 1)
file=/etc/apparmor.d/$name

if [ "$1" = --remove ]; then
	[ -f "$file" ] || exit 0
	echo "==> Removing $file"
	as_root apparmor_parser --remove "$file" || true
	as_root rm "$file"
	exit
fi

# Root is exempt from the rule, so its success says nothing about other users.
if [ "$(id -u)" != 0 ] && nested_sandbox_works; then exit; fi
[[ $program != *[][\"\\*?{}@^\&\|]* ]] || fail "An AppArmor profile cannot name $program. Use a plainer path."
profile=$(sed "s|^profile kaiwu \"/usr/bin/kaiwu\"|profile $name \"$program\"|" "$(dirname "$0")/apparmor-profile")
[ "$(cat "$file" 2>/dev/null)" != "$profile" ] || exit 0

echo "==> Installing $file, so that AppArmor lets $program make its sandbox"
# Loading it first keeps a profile that this system rejects from breaking the next boot.
as_root apparmor_parser --replace <<<"$profile"
as_root tee "$file" <<<"$profile" >/dev/null
