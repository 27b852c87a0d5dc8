package scripted

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// The lengths of the usage windows that both services have.
const (
	FiveHours = 5 * time.Hour
	SevenDays = 7 * 24 * time.Hour
)

// Account is the user's standing with both services. The zero value has every model, has
// used nothing and has no credits.
type Account struct {
	// CodexModels are the only ones in the ChatGPT plan, the default first. Nil means all that Codex bundles.
	CodexModels []string
	// Windows are the usage limits. A full one refuses requests, unless Credits pay for them.
	Windows []Window
	Credits bool
	// CreditModel is part of the name of a Claude model that is always billed to credits.
	CreditModel string

	// RefreshTime is how long the renewal of Codex's sign-in takes.
	RefreshTime time.Duration
	Proxy       Proxy
}

// Window is one usage limit.
type Window struct {
	// Model is empty for a limit of the whole account. Otherwise it is a Codex model's name, or "opus" or "sonnet".
	Model       string
	Length      time.Duration
	UsedPercent int
	// Reset is not reported if it is zero.
	Reset time.Time
}

// SetAccount replaces the account, for all later requests.
func (m *Model) SetAccount(account Account) {
	m.account.mu.Lock()
	defer m.account.mu.Unlock()
	m.account.current = account
}

type sharedAccount struct {
	mu      sync.Mutex
	current Account
}

// now returns the account with the windows that have passed their reset emptied.
func (s *sharedAccount) now() Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	account := s.current
	account.Windows = slices.Clone(account.Windows)
	for i, w := range account.Windows {
		if !w.Reset.IsZero() && w.Reset.Before(time.Now()) {
			account.Windows[i].UsedPercent, account.Windows[i].Reset = 0, w.Reset.Add(w.Length)
		}
	}
	if !slices.ContainsFunc(account.Windows, func(w Window) bool { return w.Model == "" }) {
		// On the hour, so that successive replies report the same.
		account.Windows = slices.Insert(account.Windows, 0, Window{Length: FiveHours, Reset: time.Now().Truncate(time.Hour).Add(FiveHours)})
	}
	return account
}

// full returns a used-up window that a request for the model counts against.
func (a Account) full(model string) (Window, bool) {
	for _, w := range a.Windows {
		if w.UsedPercent >= 100 && strings.Contains(model, w.Model) {
			return w, true
		}
	}
	return Window{}, false
}

// meter puts an account's usage into a reply, and reports whether the request may be served.
func meter(out writer, account Account, model string) bool {
	out.usage(account)
	window, full := account.full(model)
	if full && !account.Credits {
		out.exhausted(window)
	}
	return !full || account.Credits
}
