// Package codex runs inference on `codex app-server`, and says what Codex's
// accounts, limits and failures mean.
//
// Each conversation has an ephemeral thread of its own, with no tool but the
// caller's functions. If Codex shows any other, the turn fails and nothing more of it is passed on.
package codex
