package codex

import (
	"net/http"
	"regexp"

	"github.com/firefly-bridge/firefly/pkg/internal/codexrpc"
)

// HTTPSProvider names the provider of [DefineHTTPSProvider].
const HTTPSProvider = "firefly_https"

// DefineHTTPSProvider adds to a thread's config a provider that is OpenAI without its WebSocket.
// Codex's own cannot be changed, and it tries a blocked WebSocket anew for each thread.
func DefineHTTPSProvider(config map[string]any, baseURL string) {
	provider := map[string]any{"name": "OpenAI", "wire_api": "responses", "requires_openai_auth": true, "supports_websockets": false}
	// Without one, Codex takes the address that suits the sign-in.
	if baseURL != "" {
		provider["base_url"] = baseURL
	}
	config["model_providers."+HTTPSProvider] = provider
}

var socketTrouble = regexp.MustCompile(`(?i)url: wss?://|websocket|timed out|timeout|proxy|tls|certificate`)

// IsSocketTrouble reports whether a try over a WebSocket failed on the way to the provider.
// Codex has no class for that, so its words decide. A wrong guess costs only the use of HTTPS.
func IsSocketTrouble(cause codexrpc.TurnError) bool {
	status := cause.Info.HTTPStatus
	return status != http.StatusUnauthorized && status != http.StatusTooManyRequests && socketTrouble.MatchString(cause.Details)
}
