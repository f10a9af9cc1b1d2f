//go:build desktop

package window

import (
	"errors"
	"sync"

	"github.com/godbus/dbus/v5"
)

const (
	notificationService = "org.freedesktop.Notifications"
	notificationPath    = "/org/freedesktop/Notifications"
)

// busNotifier notifies on Linux. Wails would take a dismissal for a click, and
// start a session bus where there is none.
func busNotifier(clicked func(questID int64)) (func(notification) error, error) {
	bus, err := dbus.SessionBusPrivateNoAutoStartup()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(bus.Auth(nil), bus.Hello(), bus.AddMatchSignal(dbus.WithMatchInterface(notificationService))); err != nil {
		return nil, errors.Join(err, bus.Close())
	}
	var quests sync.Map // By the id of the notification.
	signals := make(chan *dbus.Signal, 16)
	bus.Signal(signals)
	go func() {
		for signal := range signals {
			var id uint32
			var action string
			if signal.Name != notificationService+".ActionInvoked" || dbus.Store(signal.Body, &id, &action) != nil {
				continue
			}
			if questID, ours := quests.LoadAndDelete(id); ours {
				clicked(questID.(int64))
			}
		}
	}()
	return func(note notification) error {
		var id uint32
		hints := map[string]dbus.Variant{"desktop-entry": dbus.MakeVariant("kaiwu")}
		err := bus.Object(notificationService, notificationPath).Call(notificationService+".Notify", 0,
			"KAIWU", uint32(0), "kaiwu", note.title, note.body, []string{"default", "KAIWU"}, hints, int32(-1)).Store(&id)
		quests.Store(id, note.questID)
		return err
	}, nil
}
