package scripted

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	// AccountID is the made-up ChatGPT account that the model knows.
	AccountID = "acct"
	// Email is the made-up account's address.
	Email = "user@example.test"

	quotaWindow = 5 * time.Hour
)

// account is the ChatGPT side of the model: sign-in and quota. Claude Code asks
// the model's address for neither.
type account struct {
	mu          sync.Mutex
	spent       map[string]bool // refresh tokens, each of which works once
	usedPercent int
	reset       time.Time
}

// CodexTokens returns made-up ChatGPT tokens as Codex stores them. The model
// refuses the access token after it expires, and takes the refresh token once.
func CodexTokens(expires time.Time) map[string]any {
	part := func(value object) string { return base64.RawURLEncoding.EncodeToString([]byte(encode(value))) }
	jwt := part(object{"alg": "none"}) + "." + part(object{
		"email": Email,
		"exp":   expires.Unix(),
		"https://api.openai.com/auth": object{
			"chatgpt_plan_type": "plus", "chatgpt_account_id": AccountID, "chatgpt_user_id": "user",
		},
	}) + ".unsigned"
	return object{"id_token": jwt, "access_token": jwt, "refresh_token": newID("refresh"), "account_id": AccountID}
}

// accessExpired reports whether a header holds an expired token of [CodexTokens].
func accessExpired(authorization string) bool {
	parts := strings.Split(authorization, ".")
	if len(parts) != 3 {
		return false
	}
	var claims struct {
		Expires int64 `json:"exp"`
	}
	data, err := base64.RawURLEncoding.DecodeString(parts[1])
	return err == nil && json.Unmarshal(data, &claims) == nil && claims.Expires < time.Now().Unix()
}

// Refreshes counts the times that Codex has renewed a sign-in.
func (m *Model) Refreshes() int {
	m.account.mu.Lock()
	defer m.account.mu.Unlock()
	return len(m.account.spent)
}

// SetCodexQuota sets what Codex learns when it asks for the account's usage. A
// zero reset means one window from the time of asking.
func (m *Model) SetCodexQuota(usedPercent int, reset time.Time) {
	m.account.mu.Lock()
	defer m.account.mu.Unlock()
	m.account.usedPercent, m.account.reset = usedPercent, reset
}

func (a *account) serveRefresh(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Token string `json:"refresh_token"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spent[body.Token] {
		writeJSON(w, http.StatusUnauthorized, object{"error": object{"code": "refresh_token_reused", "message": "the refresh token was already used"}})
		return
	}
	if a.spent == nil {
		a.spent = map[string]bool{}
	}
	a.spent[body.Token] = true
	writeJSON(w, http.StatusOK, CodexTokens(time.Now().AddDate(1, 0, 0)))
}

func (*account) serveCheck(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{
		"accounts": []object{{
			"id": AccountID, "plan_type": "plus", "structure": "personal",
			// Codex insists on HTTPS here, and never dials it.
			"workspace_backend_origin": "https://127.0.0.1", "account_routing_override": "NO_CONSTRAINT",
		}},
		"account_ordering":   []string{AccountID},
		"default_account_id": AccountID,
	})
}

func (a *account) serveUsage(w http.ResponseWriter, _ *http.Request) {
	a.mu.Lock()
	used, reset := a.usedPercent, cmp.Or(a.reset, time.Now().Add(quotaWindow))
	a.mu.Unlock()
	writeJSON(w, http.StatusOK, object{"plan_type": "plus", "rate_limit": object{
		"allowed":       used < 100,
		"limit_reached": used >= 100,
		"primary_window": object{
			"used_percent":         used,
			"limit_window_seconds": int(quotaWindow.Seconds()),
			"reset_after_seconds":  int(time.Until(reset).Seconds()),
			"reset_at":             reset.Unix(),
		},
	}})
}
