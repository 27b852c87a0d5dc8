package notifier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/base/clip"
	"github.com/firefly-bridge/firefly/pkg/internal/usermanager"
)

const (
	busVariable    = "DBUS_SESSION_BUS_ADDRESS"
	desktopService = "org.freedesktop.Notifications"
	desktopPath    = "/org/freedesktop/Notifications"
	// popUpLines is how many notifications a pop-up for several names, and lineBytes bounds what it says of each.
	popUpLines = 5
	lineBytes  = 300
)

// sessionBus returns the address of the user's D-Bus session, or nothing.
func sessionBus() string { return cmp.Or(os.Getenv(busVariable), usermanager.BusAddress()) }

// popUp shows some notifications as one, on the session's bus. It never starts a bus.
func popUp(ctx context.Context, batch []api.Notification) error {
	address := sessionBus()
	if address == "" {
		return errors.New("there is no D-Bus session: neither DBUS_SESSION_BUS_ADDRESS nor XDG_RUNTIME_DIR is set")
	}
	conn, err := dbus.Connect(address, dbus.WithContext(ctx))
	if err != nil {
		return fmt.Errorf("there is no D-Bus session (%w); sign in to a desktop, or install dbus-user-session", err)
	}
	defer conn.Close()

	desktop := conn.Object(desktopService, desktopPath)
	var capabilities []string
	if err := desktop.CallWithContext(ctx, desktopService+".GetCapabilities", 0).Store(&capabilities); err != nil {
		return fmt.Errorf("no desktop shows notifications in this session (%w)", err)
	}
	summary, body := word(batch)
	if slices.Contains(capabilities, "body-markup") {
		body = html.EscapeString(body)
	}
	const replacesNone, defaultTimeout = uint32(0), int32(-1)
	return desktop.CallWithContext(ctx, desktopService+".Notify", 0,
		"Firefly", replacesNone, "", summary, body, []string{}, map[string]dbus.Variant{}, defaultTimeout).Err
}

// word puts what needs a person first, since a pop-up for many has room for few.
func word(batch []api.Notification) (summary, body string) {
	// D-Bus refuses a string that holds NUL.
	line := func(text string) string { return clip.Marked(strings.ReplaceAll(text, "\x00", ""), lineBytes) }
	headline := func(n api.Notification) string { return line(n.Data.Name + " " + n.Data.Message) }
	if len(batch) == 1 {
		data := batch[0].Data
		return headline(batch[0]), strings.TrimSpace(line(cmp.Or(data.Detail, data.Result)) + "\n" + line(data.Command))
	}
	var urgent, rest []string
	for _, n := range batch {
		if _, outcome, _ := strings.Cut(string(n.Type), "."); outcome == "succeeded" || outcome == "landed" || outcome == "canceled" {
			rest = append(rest, headline(n))
		} else {
			urgent = append(urgent, headline(n))
		}
	}
	lines := slices.Concat(urgent, rest)
	if more := len(lines) - popUpLines; more > 0 {
		lines = append(lines[:popUpLines], fmt.Sprintf("and %d more; see: firefly attention", more))
	}
	return fmt.Sprintf("%d updates, of which %d need you", len(batch), len(urgent)), strings.Join(lines, "\n")
}
