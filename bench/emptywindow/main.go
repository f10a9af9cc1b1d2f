//go:build desktop

// Emptywindow is the floor of the window's launch: Wails with one line of text.
package main

import (
	"log"
	"testing/fstest"

	"github.com/wailsapp/wails/v2"
	"github.com/wailsapp/wails/v2/pkg/options"
	"github.com/wailsapp/wails/v2/pkg/options/assetserver"
	"github.com/wailsapp/wails/v2/pkg/options/linux"
)

func main() {
	page := fstest.MapFS{"index.html": {Data: []byte(`<html><head></head><body style="color:#333"><h1>An empty window</h1></body></html>`)}}
	log.Println(wails.Run(&options.App{
		Width: 1280, Height: 820, AssetServer: &assetserver.Options{Assets: page},
		Linux: &linux.Options{WebviewGpuPolicy: linux.WebviewGpuPolicyNever},
	}))
}
