// Package codexrpc is the protocol of `codex app-server`: the part of its
// messages that Firefly uses, and a connection that carries them.
//
// Unknown methods and fields are ignored, so that a newer Codex still works.
package codexrpc

// Requests and notifications that a client sends.
const (
	MethodInitialize        = "initialize"
	MethodInitialized       = "initialized"
	MethodAccountRead       = "account/read"
	MethodRateLimitsRead    = "account/rateLimits/read"
	MethodConfigRead        = "config/read"
	MethodModelList         = "model/list"
	MethodThreadStart       = "thread/start"
	MethodThreadInjectItems = "thread/inject_items"
	MethodThreadUnsubscribe = "thread/unsubscribe"
	MethodTurnStart         = "turn/start"
	MethodTurnInterrupt     = "turn/interrupt"
)

// Notifications and requests that the server sends.
const (
	MethodConfigWarning     = "configWarning"
	MethodWarning           = "warning"
	MethodError             = "error"
	MethodRateLimitsUpdated = "account/rateLimits/updated"
	MethodTokenUsageUpdated = "thread/tokenUsage/updated"
	MethodTurnStarted       = "turn/started"
	MethodTurnCompleted     = "turn/completed"
	MethodItemStarted       = "item/started"
	MethodItemCompleted     = "item/completed"
	MethodMessageDelta      = "item/agentMessage/delta"
	MethodSummaryDelta      = "item/reasoning/summaryTextDelta"
	MethodReasoningDelta    = "item/reasoning/textDelta"
	MethodToolCall          = "item/tool/call"
	MethodRawItemCompleted  = "rawResponseItem/completed"
	MethodRawCompleted      = "rawResponse/completed"
)
