package api

import (
	"context"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// Shown says whether a window heard a request to come forward.
type Shown struct {
	Attached bool `json:"attached" doc:"When false, run kaiwu with the link kaiwu://quest/ID."`
}

func (s *Server) systemRoutes() {
	answer(s, route{pattern: "GET /v1/settings", needs: read, id: "getSettings", summary: "Read the settings"},
		func(context.Context, app.Caller, *none) (store.Settings, error) { return s.app.Settings(), nil })

	answer(s, route{pattern: "PATCH /v1/settings", needs: operate, id: "changeSettings", summary: "Change settings"},
		func(_ context.Context, by app.Caller, in *Body[app.SettingsChange]) (store.Settings, error) {
			return s.app.ChangeSettings(by, in.Body)
		})

	answer(s, route{pattern: "GET /v1/usage", needs: read, id: "getUsage", summary: "Sum tokens and cost by project"},
		func(context.Context, app.Caller, *none) (app.UsageReport, error) { return s.app.Usage() })

	answer(s, route{pattern: "GET /v1/disk", needs: read, id: "getDiskUse", summary: "Measure the data folder"},
		func(context.Context, app.Caller, *none) (app.DiskUse, error) { return s.app.Disk(), nil })

	answer(s, route{pattern: "GET /v1/doctor", needs: read, id: "runDoctor", summary: "Check every prerequisite"},
		func(ctx context.Context, _ app.Caller, _ *none) (app.Diagnosis, error) { return s.app.Doctor(ctx) })

	answer(s, route{pattern: "POST /v1/window/show", needs: read, id: "showWindow", summary: "Bring the window forward, at a Quest"},
		func(_ context.Context, _ app.Caller, in *Body[app.ShowRequest]) (Shown, error) {
			return Shown{s.app.ShowWindow(in.Body)}, nil
		})

	do(s, route{pattern: "POST /v1/handover", needs: owner, id: "handOver", summary: "Ask a KAIWU that runs only in the background to free the data folder"},
		func(context.Context, app.Caller, *none) error {
			if s.Yield == nil {
				return &app.Error{Kind: app.Conflict, Problem: protocol.Problem{
					Code: "in_use", Message: "KAIWU already runs on this data folder, at " + s.URL + ".", Remedy: "Use that one, or stop it first.",
				}}
			}
			s.Yield()
			return nil
		})
}
