package cmd

import (
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"kaiwu/api"
	"kaiwu/app"
	"kaiwu/cmd/input"
)

func keyCommand() *cobra.Command {
	set := verb("set HARNESS", "Store a key, typed unseen or piped in with KAIWU_TOKEN set", setKey)
	checkCount := set.Args
	set.Args = func(command *cobra.Command, args []string) error {
		if len(args) > 1 {
			return wrongUsage("A key is never an argument, where other programs and the shell's history can read it. Leave it out, and you will be asked.")
		}
		return checkCount(command, args)
	}
	return noun("key", "Keep the models' keys in the OS keyring", set,
		verb("remove HARNESS", "Take a key out of the keyring", func(s *session, args []string) error {
			return s.done(s.act(http.MethodDelete, apiPath("/v1/keys/%s", args[0]), nil), "Removed the key of ", args[0], ".")
		}),
	)
}

func setKey(s *session, args []string) error {
	if err := s.requireOperate(); err != nil {
		return err
	}
	harness, err := get[app.Harness](s, apiPath("/v1/harnesses/%s", args[0]))
	if err != nil {
		return err
	}
	// Nobody should fetch and paste a key that cannot be stored.
	if state := harness.Key; state != nil && state.Problem != nil && strings.HasPrefix(state.Problem.Code, "keyring_") {
		return state.Problem
	}
	var key string
	if s.note.Attended() {
		defer s.catchInterrupt()()
		key, err = s.note.Secret(s.ctx, "The key for ", harness.Name, " at ", harness.BaseURL, " (not shown):")
	} else {
		key, err = input.Text("-")
	}
	if err != nil {
		return err
	}
	err = s.act(http.MethodPut, apiPath("/v1/keys/%s", harness.Name), api.Key{Key: strings.TrimSpace(key)})
	return s.done(err, "The key of ", harness.Name, " is in the OS keyring.")
}
