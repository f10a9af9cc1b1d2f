package loginshell

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"kaiwu/internal/testkit"
)

func askBash(ctx context.Context, t *testing.T, profile string) ([]string, error) {
	t.Helper()
	home := t.TempDir()
	testkit.WriteFiles(t, home, map[string]string{".bash_profile": profile})
	return ask(ctx, "/bin/bash", []string{"HOME=" + home, "PATH=/usr/bin:/bin"})
}

func TestToolsAndProxiesOfAnInteractiveShellAreFoundAndSecretsAreNot(t *testing.T) {
	t.Parallel()
	variables, err := askBash(t.Context(), t, `
		case $- in *i*) ;; *) return ;; esac
		printf 'Welcome! PATH=/wrong'
		trap 'echo Goodbye' EXIT
		export PATH="/opt/工具 dir/bin:/bin" https_proxy=http://127.0.0.1:7890 npm_config_registry=http://127.0.0.1:4873
		export DEEPSEEK_API_KEY=secret XDG_CACHE_HOME=/elsewhere
		export NOTE=$'two lines\nPATH=/injected'`)
	require.NoError(t, err)
	require.Subset(t, variables, []string{"PATH=/opt/工具 dir/bin:/bin", "https_proxy=http://127.0.0.1:7890", "npm_config_registry=http://127.0.0.1:4873"})
	require.NotRegexp(t, `secret|elsewhere|injected|wrong|Goodbye|(?m:^HOME=)`, strings.Join(variables, "\n"))
}

func TestADaemonThatKeepsTheOutputOpenDoesNotHoldTheAnswerUp(t *testing.T) {
	t.Parallel()
	// It ends when the test's folder is removed.
	variables, err := askBash(t.Context(), t, `(while [ -d "$HOME" ]; do /bin/sleep 0.2; done) & PATH=/found:$PATH`)
	require.NoError(t, err)
	require.Contains(t, strings.Join(variables, "\n"), "PATH=/found:")
}

func TestAShellThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	variables, err := askBash(ctx, t, "sleep 600")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Empty(t, variables)
}

func TestAProfileThatReplacesTheShellGivesNothing(t *testing.T) {
	t.Parallel()
	variables, err := askBash(t.Context(), t, "exec echo PATH=/wrong")
	require.ErrorContains(t, err, "ended before")
	require.Empty(t, variables)
}
