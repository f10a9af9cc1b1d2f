package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kaiwu/bridge/hostpath"
)

// Signs says whether the user has git sign their commits.
func (r *Repository) Signs(ctx context.Context) (bool, error) {
	if _, set := r.config["commit.gpgsign"]; !set {
		return false, nil
	}
	answer, err := r.Run(ctx, "config", "--type=bool", "commit.gpgsign")
	return answer == "true", err
}

// Signer makes runner sign its commits with the user's own program. An earlier
// result may have changed any file of a work tree, so none of those can be that
// program, choose it, or be found by it on PATH or by a relative path.
func (r *Repository) Signer(ctx context.Context, runner Runner) (Runner, error) {
	guard := hostpath.New(r.Root)
	runner = runner.With(guard.Variable())
	runner.Dir, runner.Held, runner.signs = "/", nil, true

	settings, err := runner.List(ctx, nil, "config", "--list", "--show-origin", "-z")
	chosen := map[string][]string{}
	for pair := range slices.Chunk(settings, 2) {
		key, command, _ := strings.Cut(pair[1], "\n")
		if regexp.MustCompile(`^gpg\.(\w+\.)?(program|defaultkeycommand)$`).MatchString(key) {
			chosen[key] = append(filesNamedBy(command, guard.Folders()), strings.TrimPrefix(pair[0], "file:"))
		}
	}
	for key, files := range chosen {
		if i := slices.IndexFunc(files, guard.Exposed); i >= 0 {
			return runner, fmt.Errorf("%s depends on %s, which an agent's result can change", key, files[i])
		}
	}
	return runner, err
}

// filesNamedBy lists where a command, or any of its words, could lead.
func filesNamedBy(command string, search []string) (files []string) {
	words := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`).FindAllString(command, -1)
	for _, word := range append(words, command) {
		word = strings.Trim(word, `"'`)
		if rest, found := strings.CutPrefix(word, "~/"); found {
			word = filepath.Join(os.Getenv("HOME"), rest)
		}
		for _, folder := range append([]string{"/"}, search...) {
			files = append(files, filepath.Join(folder, word))
		}
	}
	return files
}
