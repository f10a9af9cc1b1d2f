package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/runtimes"
	"kaiwu/bridge/sandbox"
)

// forgetAfter is when the cache drops a verification, which then runs again.
const forgetAfter = 30 * 24 * time.Hour

// verified is a verification as the cache folder keeps it.
type verified struct {
	protocol.Verification
	Version string `json:"version"`
	Nests   bool   `json:"nests"`
}

// record is the file of the verification that holds for this harness, Node,
// sandbox, user and KAIWU.
func (p *program) record() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	// Go's build id, which covers all of the binary, lies in its first 32 KiB.
	build, err := readStart(os.OpenFile, self, 32<<10)
	confiner, _ := sandbox.Program()
	facts := fmt.Appendf(build, "%s %q %q %q %q %q", p.identity(), stamps(confiner), p.target.Driver, p.preset.Harness, p.target.Wire, p.target.Env)
	return filepath.Join(p.cache, "verified", protocol.Hash(facts)[:32]+".json"), err
}

func readRecord(path string) (result verified, found bool) {
	text, err := os.ReadFile(path)
	return result, err == nil && json.Unmarshal(text, &result) == nil
}

// verifyAndRecord verifies the harness, unless an outcome that is good enough
// turns up while it waits for its turn.
func (p *program) verifyAndRecord(ctx context.Context, home protocol.Home, path string, goodEnough func(verified) bool) (verified, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return verified{}, err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return verified{}, err
	}
	defer lock.Close()
	if result, found := readRecord(path); found && goodEnough(result) {
		return result, nil
	}
	p.forgetOld(lock.Path())
	result := p.verify(ctx, home)
	text, err := json.Marshal(result, jsontext.AllowInvalidUTF8(true))
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return result, err
	}
	return result, renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// forgetOld removes what earlier versions of KAIWU and its harnesses left.
func (p *program) forgetOld(inUse string) {
	for _, folder := range []string{"verified", "compiled"} {
		entries, _ := os.ReadDir(filepath.Join(p.cache, folder))
		for _, entry := range entries {
			path := filepath.Join(p.cache, folder, entry.Name())
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > forgetAfter && path != inUse && path != p.compileCache() {
				_ = os.RemoveAll(path)
			}
		}
	}
	// Touched, the cache that is in use outlives the verifications that warmed it.
	_ = os.Chtimes(p.compileCache(), time.Time{}, time.Now())
}

// ensureVerified returns the version of a harness that has passed, and verifies
// it first if need be. A failure is never taken from an earlier attempt.
func (p *program) ensureVerified(ctx context.Context, home protocol.Home, announce func()) (string, error) {
	path, err := p.record()
	if err != nil {
		return "", err
	}
	result, _ := readRecord(path)
	if !result.Passed {
		announce()
		asked := time.Now()
		if result, err = p.verifyAndRecord(ctx, home, path, func(other verified) bool { return other.Passed || other.At.After(asked) }); err != nil {
			return "", err
		}
	}
	if result.Passed {
		p.nests = result.Nests
		return result.Version, nil
	}
	fault := firstFault(result.Findings)
	if fault.Code == findingSandbox {
		return "", &protocol.Failure{Reason: protocol.ReasonSandboxUnavailable, Message: fault.Detail, Remedy: sandboxRemedy()}
	}
	return "", unverified(fault.Remedy, "%s failed verification at %q: %s", p.target.Harness, fault.Title, fault.Detail)
}

func sandboxRemedy() string { return sandbox.Remedy() + " Then check with `kaiwu doctor`, and retry." }

func firstFault(findings []protocol.Finding) protocol.Finding {
	for _, finding := range findings {
		if !finding.OK && !finding.Optional {
			return finding
		}
	}
	return protocol.Finding{}
}

func (p *program) state(result verified, found bool) protocol.Runtime {
	state := protocol.Runtime{Installed: true, Version: cmp.Or(p.runtime.Version, result.Version), Path: p.runtime.Program}
	if found {
		state.Verification = &result.Verification
	}
	return state
}

func (p *program) currentState() protocol.Runtime {
	path, _ := p.record()
	return p.state(readRecord(path))
}

func verifyJob(ctx context.Context, target protocol.Target, progress func(protocol.Progress)) (protocol.Runtime, error) {
	home, err := protocol.FindHome()
	if err != nil {
		return protocol.Runtime{}, err
	}
	defer runtimes.Hold()()
	program, err := findProgram(ctx, target)
	if failure, ok := errors.AsType[*protocol.Failure](err); ok {
		return protocol.Runtime{}, &protocol.Problem{Code: string(failure.Reason), Message: failure.Message, Remedy: failure.Remedy}
	} else if err != nil {
		return protocol.Runtime{}, err
	}
	path, err := program.record()
	if err != nil {
		return protocol.Runtime{}, err
	}
	progress(protocol.Progress{Message: "Probing " + target.Harness + " in the sandbox, with a scripted model"})
	asked := time.Now()
	result, err := program.verifyAndRecord(ctx, home, path, func(other verified) bool { return other.Passed && other.At.After(asked) })
	return program.state(result, true), err
}
