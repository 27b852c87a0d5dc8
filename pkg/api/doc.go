// Package api holds Firefly's wire types, states, scopes and error codes.
//
// Every name here is public and kept for good: a later release may add fields
// and values, so programs should ignore those they do not know, and name the
// fields in a struct literal.
//
// A type named with a verb, such as [SubmitJob], or ending in Options is the body
// of a request, and one ending in Filter is its query. Their doc tags describe the
// fields, here and in the OpenAPI document. The other types are replies and events.
// Times are in UTC, and a zero one is left out.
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
	// HeaderProfile names the profile that answered a completion, which may be a fallback.
	HeaderProfile = "X-Bridge-Profile"
	// HeaderModel repeats a completion's "model", which names any substitute for the one that was asked for.
	HeaderModel = "X-Bridge-Model"
	// HeaderIgnored lists the parameters that the CLI cannot apply.
	HeaderIgnored = "X-Bridge-Ignored"
)
