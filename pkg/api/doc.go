// Package api holds Firefly's wire types, states, scopes and error codes.
//
// Every name here is public and kept for good: a later release may add fields
// and values, so programs should ignore those they do not know.
package api

// ServiceName identifies Firefly in [Health], so that a client can tell it from
// another program that holds the same address.
const ServiceName = "firefly"

// ProtocolVersion changes only when an older client could no longer be served.
const ProtocolVersion = 1

// Headers that Firefly reads or writes beyond those of the formats it serves.
const (
	// HeaderIdempotencyKey makes a creating request safe to repeat.
	HeaderIdempotencyKey = "Idempotency-Key"
	// HeaderJobID names the job behind a completion.
	HeaderJobID = "X-Bridge-Job-Id"
	// HeaderIgnored lists the parameters that the CLI cannot apply.
	HeaderIgnored = "X-Bridge-Ignored"
)
