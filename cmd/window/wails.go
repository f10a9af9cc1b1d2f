//go:build desktop

package window

import (
	"context"
	_ "embed" // For the icon.
	"fmt"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wailsapp/wails/v2"
	"github.com/wailsapp/wails/v2/pkg/menu"
	"github.com/wailsapp/wails/v2/pkg/options"
	"github.com/wailsapp/wails/v2/pkg/options/assetserver"
	"github.com/wailsapp/wails/v2/pkg/options/linux"
	"github.com/wailsapp/wails/v2/pkg/options/mac"
	system "github.com/wailsapp/wails/v2/pkg/runtime"
)

const built = true

//go:embed icon.png
var icon []byte

// wailsWindow is the desktop as Wails offers it.
type wailsWindow struct {
	// started waits until Wails runs, and returns the context that its calls take.
	started func() context.Context
	loaded  chan struct{}
	// Wails would mix up the answers of two dialogs.
	dialog   sync.Mutex
	notifier func() (func(notification) error, error)
}

// open shows the window until it is closed or signalled, and runs alongside meanwhile.
func open(handler func(desktop) http.Handler, alongside func(desktop)) (err error) {
	starting := make(chan context.Context, 1)
	w := &wailsWindow{started: sync.OnceValue(func() context.Context { return <-starting }), loaded: make(chan struct{})}
	w.notifier = sync.OnceValues(w.newNotifier)
	markLoaded := sync.OnceFunc(func() { close(w.loaded) })
	page := handler(w)
	var closing atomic.Bool
	serve := func(answer http.ResponseWriter, request *http.Request) {
		page.ServeHTTP(answer, request)
		// Wails would now free the last of the web view off the main thread,
		// and WebKit would abort the process before it has left the data folder.
		if closing.Load() {
			select {}
		}
	}
	go alongside(w)

	defer func() {
		// This is how Wails says that GTK cannot reach the display.
		if cause := recover(); fmt.Sprint(cause) == "failed to init GTK" {
			err = windowless("the display cannot be opened")
		} else if cause != nil {
			panic(cause)
		}
	}()
	return wails.Run(&options.App{
		Title: "KAIWU", Width: 1280, Height: 820, MinWidth: 480, MinHeight: 420,
		AssetServer: &assetserver.Options{Handler: http.HandlerFunc(serve)},
		OnStartup:   func(ctx context.Context) { starting <- ctx },
		OnDomReady:  func(context.Context) { markLoaded() },
		OnBeforeClose: func(context.Context) (prevent bool) {
			closing.Store(true)
			return false
		},
		// Wails offers this menu only on text fields and selected text.
		EnableDefaultContextMenu: true,
		// A file or a link that is dropped would replace the page.
		DragAndDrop: &options.DragAndDrop{DisableWebViewDrop: true},
		Menu:        standardMenus(),
		// With the GPU, WebKitGTK stays blank on some drivers.
		Linux: &linux.Options{Icon: icon, ProgramName: "kaiwu", WebviewGpuPolicy: linux.WebviewGpuPolicyNever},
		Mac: &mac.Options{
			About: &mac.AboutInfo{Title: "KAIWU 开物", Icon: icon},
			OnUrlOpen: func(link string) {
				if questID, err := ParseLink(link); err == nil {
					go w.show(questID)
				}
			},
		},
	})
}

// On macOS, copy and paste work only through the Edit menu.
func standardMenus() *menu.Menu {
	if runtime.GOOS != "darwin" {
		return nil
	}
	return menu.NewMenuFromItems(menu.AppMenu(), menu.EditMenu(), menu.WindowMenu())
}

func (w *wailsWindow) show(questID int64) {
	<-w.loaded
	if questID != 0 {
		system.WindowExecJS(w.started(), fmt.Sprintf(`location.hash = "#/quests/%d"`, questID))
	}
	system.WindowUnminimise(w.started())
	system.WindowShow(w.started())
}

// With no folder, GTK's dialog opens on a list of recent ones, which is often empty.
func startFolder() string {
	home, _ := os.UserHomeDir()
	return home
}

func (w *wailsWindow) pickFolder(title string) (string, error) {
	w.dialog.Lock()
	defer w.dialog.Unlock()
	return system.OpenDirectoryDialog(w.started(), system.OpenDialogOptions{Title: title, DefaultDirectory: startFolder()})
}

func (w *wailsWindow) pickFile(title, name string) (string, error) {
	w.dialog.Lock()
	defer w.dialog.Unlock()
	return system.SaveFileDialog(w.started(), system.SaveDialogOptions{
		Title: title, DefaultDirectory: startFolder(), DefaultFilename: name, CanCreateDirectories: true,
	})
}

func (w *wailsWindow) abort(reason error) {
	<-w.loaded
	message := reason.Error()
	if runtime.GOOS == "linux" {
		// Wails hands GTK the message as a printf format.
		message = strings.ReplaceAll(message, "%", "%%")
	}
	_, _ = system.MessageDialog(w.started(), system.MessageDialogOptions{Type: system.ErrorDialog, Title: "KAIWU", Message: message})
	system.Quit(w.started())
}

func (w *wailsWindow) notify(note notification) error {
	send, err := w.notifier()
	if err != nil {
		return err
	}
	return send(note)
}

func (w *wailsWindow) newNotifier() (func(notification) error, error) {
	if runtime.GOOS == "linux" {
		return busNotifier(w.show)
	}
	if err := system.InitializeNotifications(w.started()); err != nil {
		return nil, err
	}
	system.OnNotificationResponse(w.started(), func(result system.NotificationResult) {
		questID, _ := strconv.ParseInt(result.Response.ID, 10, 64)
		w.show(questID)
	})
	_, err := system.RequestNotificationAuthorization(w.started())
	return func(note notification) error {
		return system.SendNotification(w.started(), system.NotificationOptions{ID: strconv.FormatInt(note.questID, 10), Title: note.title, Body: note.body})
	}, err
}
