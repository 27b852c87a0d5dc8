package api

import (
	"encoding/json"
	"time"
)

// Provenance says on whose word an audit entry rests.
type Provenance string

// The sources of an audit entry.
const (
	// ProvenanceService is something that Firefly itself did.
	ProvenanceService Provenance = "service"
	// ProvenanceNative is something that a CLI reported doing.
	ProvenanceNative Provenance = "native"
	// ProvenanceCaller is a function requested of a caller, or a caller's report.
	ProvenanceCaller Provenance = "caller"
)

// AuditEntry is one immutable link of the audit chain.
type AuditEntry struct {
	Seq  int64     `json:"seq"`
	Time time.Time `json:"time"`
	// Kind is a noun and a verb, such as "job.submit".
	Kind       string     `json:"kind"`
	Provenance Provenance `json:"provenance"`
	// Actor is the principal that asked for the change, if one did.
	Actor     string `json:"actor,omitempty"`
	JobID     string `json:"job_id,omitempty"`
	AttemptID string `json:"attempt_id,omitempty"`
	// Detail is metadata. It never holds a prompt, an output or a token.
	Detail json.RawMessage `json:"detail,omitempty"`
	// PayloadHash is the SHA-256 of Payload, which is stored apart from the chain.
	PayloadHash string          `json:"payload_hash,omitempty"`
	Payload     json.RawMessage `json:"payload,omitempty"`
	// Messages is the conversation that a "job.request" entry names by hash. Only a
	// job's own audit has it: in an export, each turn would repeat all before it.
	Messages []json.RawMessage `json:"messages,omitempty"`
	// Hash covers this entry and the hash of the one before.
	Hash string `json:"hash"`
}

// AuditReport is the outcome of checking the audit chain.
type AuditReport struct {
	Intact  bool  `json:"intact"`
	Entries int64 `json:"entries"`
	// Head is the last sound entry's hash. Kept elsewhere, it proves the chain up to there.
	Head string `json:"head"`
	// BrokenAt is the first entry that does not check, and Problem says how.
	BrokenAt int64  `json:"broken_at,omitempty"`
	Problem  string `json:"problem,omitempty"`
}
