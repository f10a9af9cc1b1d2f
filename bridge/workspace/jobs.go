package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"kaiwu/bridge/protocol"
	"kaiwu/bridge/scripted"
	"kaiwu/bridge/workspace/internal/disk"
	"kaiwu/bridge/workspace/internal/git"
)

// Jobs lists the host jobs on a user's repository.
func Jobs() []protocol.Handler {
	return []protocol.Handler{
		job(protocol.Inspect, inspect),
		job(protocol.Freeze, freeze),
		job(protocol.Deliver, deliver),
		job(protocol.Sample, sample),
		job(protocol.ReadResultFile, readResultFile),
		job(protocol.Prepare, func(ctx context.Context, home protocol.Home, request protocol.PrepareRequest) (struct{}, error) {
			return struct{}{}, prepare(ctx, home, request)
		}),
		job(protocol.Discard, discard),
	}
}

func discard(_ context.Context, home protocol.Home, request protocol.DiscardRequest) (struct{}, error) {
	if request.ProjectID != 0 {
		return struct{}{}, disk.Remove(home.ProjectCache(request.ProjectID))
	}
	return struct{}{}, Remove(home, request.DispatchID)
}

func job[In, Out any](j protocol.Job[In, Out], work func(context.Context, protocol.Home, In) (Out, error)) protocol.Handler {
	return j.Handle(func(ctx context.Context, in In, _ func(protocol.Progress)) (out Out, err error) {
		home, err := protocol.FindHome()
		if err != nil {
			return out, err
		}
		return work(ctx, home, in)
	})
}

func problem(code, remedy, format string, args ...any) *protocol.Problem {
	return &protocol.Problem{Code: code, Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

func sample(ctx context.Context, home protocol.Home, _ struct{}) (protocol.Demo, error) {
	demo := scripted.DemoQuest()
	if err := os.MkdirAll(home.Samples(), 0o700); err != nil {
		return demo, err
	}
	parent, err := os.MkdirTemp(home.Samples(), "")
	if err != nil {
		return demo, err
	}
	demo.Path = filepath.Join(parent, "demo")
	for name, content := range scripted.DemoFiles() {
		if err := disk.Write(filepath.Join(demo.Path, name), content); err != nil {
			return demo, err
		}
	}
	for _, args := range [][]string{{"init", "--initial-branch=main"}, {"add", "--all"}, {"commit", "--message=Add the sample"}} {
		if err := git.Isolated(demo.Path).Do(ctx, args...); err != nil {
			return demo, err
		}
	}
	return demo, nil
}
