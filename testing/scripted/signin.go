package scripted

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

const (
	// AccountID is the made-up ChatGPT account that the model knows.
	AccountID = "acct"
	// Email is the made-up account's address.
	Email = "user@example.test"
)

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
func accessExpired(header http.Header) bool {
	parts := strings.Split(header.Get("Authorization"), ".")
	if len(parts) != 3 {
		return false
	}
	var claims struct {
		Expires int64 `json:"exp"`
	}
	data, err := base64.RawURLEncoding.DecodeString(parts[1])
	return err == nil && json.Unmarshal(data, &claims) == nil && claims.Expires < time.Now().Unix()
}

func expiredToken() object {
	return openAIError("token_expired", "", "Provided authentication token is expired.")
}

// Refreshes counts the times that Codex has tried to renew a sign-in, in vain or not.
func (m *Model) Refreshes() int { return int(m.refreshes.Load()) }

// serveRefresh takes each refresh token once (openai/codex#10332).
func (m *Model) serveRefresh(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Token string `json:"refresh_token"`
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.refreshes.Add(1)
	if _, spent := m.spentTokens.LoadOrStore(body.Token, true); spent {
		writeJSON(w, http.StatusUnauthorized, openAIError("refresh_token_reused", "", "Your refresh token has already been used to generate a new access token."))
		return
	}
	time.Sleep(m.account.now().RefreshTime)
	writeJSON(w, http.StatusOK, CodexTokens(time.Now().AddDate(1, 0, 0)))
}

func serveAccountCheck(w http.ResponseWriter, _ *http.Request) {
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
