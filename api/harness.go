package api

import (
	"context"
	"net/http"
	"strconv"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// NamePath names a harness or a token in a route.
type NamePath struct {
	Name string `path:"name"`
}

// Key is a model provider's key, which no answer ever holds.
type Key struct {
	Key string `json:"key"`
}

func (s *Server) harnessRoutes() {
	answer(s, route{pattern: "GET /v1/harnesses", needs: read, id: "listHarnesses", summary: "List harnesses with their state on this machine"},
		func(ctx context.Context, _ app.Caller, _ *none) (list List[*app.Harness], err error) {
			list.Items, err = s.app.Harnesses(ctx)
			return list, err
		})

	answer(s, route{pattern: "POST /v1/harnesses", needs: operate, status: http.StatusCreated, id: "addHarness", summary: "Add an outside bridge or an ACP agent"},
		func(ctx context.Context, by app.Caller, in *Body[app.NewHarness]) (*app.Harness, error) {
			return s.app.AddHarness(ctx, by, in.Body)
		})

	answer(s, route{pattern: "GET /v1/harnesses/{name}", needs: read, id: "getHarness", summary: "Read a harness"},
		func(ctx context.Context, _ app.Caller, in *NamePath) (*app.Harness, error) {
			return s.app.Harness(ctx, in.Name)
		})

	answer(s, route{pattern: "PATCH /v1/harnesses/{name}", needs: operate, id: "changeHarness", summary: "Change a harness"},
		func(ctx context.Context, by app.Caller, in *struct {
			NamePath
			Body app.HarnessChange
		}) (*app.Harness, error) {
			return s.app.ChangeHarness(ctx, by, in.Name, in.Body)
		})

	do(s, route{pattern: "DELETE /v1/harnesses/{name}", needs: operate, id: "removeHarness", summary: "Remove a harness that was added"},
		func(_ context.Context, by app.Caller, in *NamePath) error { return s.app.RemoveHarness(by, in.Name) })

	answer(s, route{pattern: "POST /v1/harnesses/{name}/install", needs: read, id: "installHarness", summary: "Install the pinned version, with progress on the event stream"},
		func(ctx context.Context, _ app.Caller, in *struct {
			NamePath
			Node bool `query:"node" doc:"Download the official Node if no suitable one is found."`
		}) (protocol.Runtime, error) {
			return s.app.InstallHarness(ctx, in.Name, in.Node)
		})

	answer(s, route{pattern: "POST /v1/harnesses/{name}/verify", needs: read, id: "verifyHarness", summary: "Prove the sandbox around a harness, with progress on the event stream"},
		func(ctx context.Context, _ app.Caller, in *NamePath) (protocol.Runtime, error) {
			return s.app.VerifyHarness(ctx, in.Name)
		})

	answer(s, route{pattern: "POST /v1/harnesses/{name}/sync", needs: read, id: "syncHarness", summary: "Read the Inbox now, and count its lines since the last such call"},
		func(_ context.Context, _ app.Caller, in *struct {
			NamePath
			Replay bool `query:"replay" doc:"Read it from its start, and rebuild every projection from the stored events."`
		}) (store.SyncCounts, error) {
			return s.app.Sync(in.Name, in.Replay)
		})

	answer(s, route{pattern: "GET /v1/harnesses/{name}/rejected", needs: read, id: "listRejectedLines", summary: "List the Inbox's lines that were set aside, newest first"},
		func(_ context.Context, _ app.Caller, in *struct {
			NamePath
			Cursor int64 `query:"cursor" minimum:"0"`
			Limit  int   `query:"limit" minimum:"1" maximum:"1000" default:"100"`
		}) (Page[store.RejectedLine], error) {
			lines, err := s.app.RejectedLines(in.Name, in.Cursor, in.Limit+1)
			if len(lines) <= in.Limit {
				return newPage(lines, ""), err
			}
			return newPage(lines[:in.Limit], strconv.FormatInt(lines[in.Limit-1].ID, 10)), nil
		})

	do(s, route{pattern: "PUT /v1/keys/{name}", needs: operate, id: "setKey", summary: "Put a harness's key in the OS keyring"},
		func(_ context.Context, by app.Caller, in *struct {
			NamePath
			Body Key
		}) error {
			return s.app.SetKey(by, in.Name, in.Body.Key)
		})

	do(s, route{pattern: "DELETE /v1/keys/{name}", needs: operate, id: "removeKey", summary: "Take a harness's key out of the OS keyring"},
		func(_ context.Context, by app.Caller, in *NamePath) error { return s.app.RemoveKey(by, in.Name) })
}
