package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/document"
)

// Receiver is somewhere that notifications go: a command, a URL or the desktop.
type Receiver struct {
	Command []string `toml:"command"`
	URL     string   `toml:"url"`
	Desktop bool     `toml:"desktop"`
	// Secret signs the requests to URL. Without one, the service makes its own.
	Secret string `toml:"secret"`
	// Events are types of notification, in which "*" stands for any text. None means all.
	Events []string `toml:"events"`
	// Content adds prompts, answers and commands.
	Content bool `toml:"content"`
}

// Takes reports whether the receiver has chosen a type of notification.
func (r Receiver) Takes(kind api.NotificationType) bool {
	return len(r.Events) == 0 || slices.ContainsFunc(r.Events, func(pattern string) bool {
		matched, _ := path.Match(pattern, string(kind)) // a malformed pattern matches nothing
		return matched
	})
}

// Destination is the same for two receivers only if they are sent to the same place.
func (r Receiver) Destination() string { return fmt.Sprintf("%q %q %t", r.Command, r.URL, r.Desktop) }

func (c *checker) receivers(receivers []Receiver) {
	for i := range receivers {
		table, r := document.Path("notify").Index(i), &receivers[i]
		r.URL, r.Secret = strings.TrimSpace(r.URL), strings.TrimSpace(r.Secret)
		c.setup(table.Key("command"), r.Command)
		c.destination(table, *r)
		c.each(table.Key("events"), r.Events, c.event)
		if c.doc.Has(table.Key("events")) && len(r.Events) == 0 {
			c.fail(table.Key("events"), "an empty list would send nothing; name some events, or leave the key out for all")
		}
		if slices.ContainsFunc(receivers[:i], func(other Receiver) bool { return other.Destination() == r.Destination() }) {
			c.fail(table, "an earlier table has the same destination; list all its events in one table")
		}
	}
}

func (c *checker) destination(table document.Path, r Receiver) {
	switch given := slices.DeleteFunc([]bool{len(r.Command) > 0, r.URL != "", r.Desktop}, func(set bool) bool { return !set }); {
	case len(given) != 1:
		c.fail(table, "set one of command, url and desktop = true; each needs a [[notify]] table of its own")
	case r.URL != "" && httpURL(r.URL) == nil:
		c.fail(table.Key("url"), "must be an http:// or https:// address")
	case r.Secret != "" && r.URL == "":
		c.fail(table.Key("secret"), "a secret goes with url; remove it")
	case r.Secret != "":
		if _, err := standardwebhooks.NewWebhook(r.Secret); err != nil {
			c.fail(table.Key("secret"), `a secret is "whsec_" and then base64; make one with: echo "whsec_$(openssl rand -base64 32)"`)
		}
	}
}

func (c *checker) event(key document.Path, pattern string) string {
	if pattern = keyword(pattern); !slices.ContainsFunc(api.NotificationTypes(), Receiver{Events: []string{pattern}}.Takes) {
		c.fail(key, "%q matches no event; they are %s", pattern, strings.Trim(fmt.Sprint(api.NotificationTypes()), "[]"))
	}
	return pattern
}
