package sandbox

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestRemedyNamesWhatBlocksUserNamespaces(t *testing.T) {
	t.Parallel()
	for setting, test := range map[string]struct{ value, remedy string }{
		"user/max_user_namespaces":                     {"0\n", "sysctl -w user.max_user_namespaces="},
		"kernel/unprivileged_userns_clone":             {"0\n", "sysctl -w kernel.unprivileged_userns_clone=1"},
		"kernel/apparmor_restrict_unprivileged_userns": {"1\n", "flags=(unconfined) { userns, }"},
		"kernel/other":                                 {"", "container"},
	} {
		require.Contains(t, remedy(fstest.MapFS{setting: {Data: []byte(test.value)}}), test.remedy)
	}
}
