package api

import (
	"context"
	"net/http"

	"kaiwu/app"
	"kaiwu/bridge/protocol"
	"kaiwu/store"
)

// ProjectPath names a project in a route.
type ProjectPath struct {
	Slug string `path:"slug"`
}

// Folder is a path on this machine.
type Folder struct {
	Path string `json:"path"`
}

func (s *Server) projectRoutes() {
	answer(s, route{pattern: "GET /v1/projects", needs: read, id: "listProjects", summary: "List projects"},
		func(_ context.Context, _ app.Caller, in *struct {
			Path string `query:"path" doc:"Only the innermost project that holds this file."`
		}) (list List[*store.Project], err error) {
			if in.Path == "" {
				list.Items = s.app.Projects()
			} else if project, err := s.app.ProjectOf(in.Path); err != nil {
				return list, err
			} else if project != nil {
				list.Items = append(list.Items, project)
			}
			return list, nil
		})

	answer(s, route{pattern: "POST /v1/projects", needs: operate, status: http.StatusCreated, id: "addProject", summary: "Add a git repository"},
		func(ctx context.Context, by app.Caller, in *Body[app.NewProject]) (*store.Project, error) {
			return s.app.AddProject(ctx, by, in.Body)
		})

	answer(s, route{pattern: "POST /v1/projects/inspect", needs: owner, id: "inspectRepository", summary: "Describe a repository, and suggest its setup, checks and hosts"},
		func(ctx context.Context, _ app.Caller, in *Body[Folder]) (protocol.Inspection, error) {
			return s.app.InspectRepository(ctx, in.Body.Path)
		})

	answer(s, route{pattern: "GET /v1/projects/{slug}", needs: read, id: "getProject", summary: "Read a project"},
		func(_ context.Context, _ app.Caller, in *ProjectPath) (*store.Project, error) {
			return s.app.Project(in.Slug)
		})

	answer(s, route{pattern: "PATCH /v1/projects/{slug}", needs: operate, id: "changeProject", summary: "Change a project's terms"},
		func(_ context.Context, by app.Caller, in *struct {
			ProjectPath
			Body app.ProjectChange
		}) (*store.Project, error) {
			return s.app.ChangeProject(by, in.Slug, in.Body)
		})

	do(s, route{pattern: "DELETE /v1/projects/{slug}", needs: operate, id: "removeProject", summary: "Remove a project, and leave its repository and history"},
		func(ctx context.Context, by app.Caller, in *ProjectPath) error {
			return s.app.RemoveProject(ctx, by, in.Slug)
		})

	do(s, route{pattern: "DELETE /v1/projects/{slug}/cache", needs: owner, id: "clearCache", summary: "Free a project's dependency cache"},
		func(ctx context.Context, _ app.Caller, in *ProjectPath) error { return s.app.ClearCache(ctx, in.Slug) })
}
