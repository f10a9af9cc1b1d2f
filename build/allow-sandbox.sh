#!/usr/bin/env bash
# Deals with Ubuntu's AppArmor rule against user namespaces.
#   allow-sandbox.sh PROGRAM      loads a profile for a copy of KAIWU that no package installed
#   allow-sandbox.sh --everyone   says how to lift the rule: test programs have no fixed path
source "$(dirname "$0")/common.sh"

rule=kernel.apparmor_restrict_unprivileged_userns
[ -e "/proc/sys/${rule/./\/}" ] || exit 0
sandbox=(bwrap --unshare-all --dev-bind / /)
"${sandbox[@]}" "${sandbox[@]}" true 2>/dev/null && exit 0

if [ "$1" = --everyone ]; then
	fail "AppArmor keeps the tests from making a sandbox. Lift its rule until the next boot, then try again:" \
		"  sudo sysctl $rule=0" \
		"and, if that file exists:" \
		"  sudo apparmor_parser --remove /etc/apparmor.d/bwrap-userns-restrict"
fi

program=$(realpath "$1")
[[ $program != *[][\"\\*?{}@^\&\|]* ]] || fail "AppArmor cannot name $program. Move it to a plainer path."
name=kaiwu-$(cksum <<<"$program" | cut -d ' ' -f 1)
profile=$(sed "s|^profile kaiwu \"/usr/bin/kaiwu\"|profile $name \"$program\"|" build/linux/apparmor-profile)
file=/etc/apparmor.d/$name
[ "$(cat "$file" 2>/dev/null)" = "$profile" ] && exit 0

say "Installing $file, so that AppArmor lets $program make its sandbox"
as_root apparmor_parser --replace <<<"$profile"
as_root tee "$file" <<<"$profile" >/dev/null
