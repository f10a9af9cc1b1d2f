// Package frontend embeds the built workbench UI.
package frontend

import (
	"embed"
	"io/fs"
)

//go:embed all:dist
var built embed.FS

// Assets returns the files that the window and the browser load.
func Assets() fs.FS {
	assets, _ := fs.Sub(built, "dist") // The embed directive guarantees the folder.
	return assets
}
