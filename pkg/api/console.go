package api

import "time"

// CreateConsoleLink asks for a link that signs a browser in to the console.
type CreateConsoleLink struct {
	Scopes []Scope `json:"scopes,omitempty" doc:"What the browser may do. Default: owner."`
}

// ConsoleLink signs in the first browser that opens it.
type ConsoleLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}
