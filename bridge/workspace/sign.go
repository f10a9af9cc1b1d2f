package workspace

import (
	"context"
	"fmt"
	"time"
)

// signingPatience leaves a person time to type a passphrase or touch a key.
var signingPatience = time.Minute

// commit makes a commit as the user's git would: with their identity and, if
// they sign their commits, their signature.
func (d *delivery) commit(ctx context.Context, tree, message, parent string) (string, error) {
	runner := d.identify(d.store.Lend(d.repository))
	if signs, err := d.repository.Signs(ctx); err != nil {
		return "", err
	} else if !signs {
		return runner.CommitTree(ctx, tree, message, parent)
	}
	refuse := func(remedy string, err error) error {
		return problem("signing_failed", remedy, "Your git has commit.gpgsign set, and the commit could not be signed: %v. Nothing was changed.", err)
	}
	runner, err := d.repository.Signer(ctx, runner)
	if err != nil {
		return "", refuse("Keep the signing program outside the work tree, name it with `git config` in the repository, and accept again.", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, signingPatience, fmt.Errorf("the signing program gave no answer in %.0f seconds", signingPatience.Seconds()))
	defer cancel()
	commit, err := runner.CommitTree(ctx, tree, message, parent)
	if err != nil {
		return "", refuse("Mend that, and accept again. KAIWU has no terminal for a passphrase: unlock a key first, with `ssh-add` or `echo | gpg --clearsign`.", err)
	}
	return commit, nil
}
