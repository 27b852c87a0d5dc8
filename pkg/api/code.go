package api

// Code says exactly what went wrong, and never changes its meaning.
type Code string

// Faults in a request, or in its authority.
const (
	CodeInvalidRequest       Code = "invalid_request"
	CodeUnsupportedParameter Code = "unsupported_parameter"
	CodeUnsupportedEndpoint  Code = "unsupported_endpoint"
	CodeInvalidSchema        Code = "invalid_schema"
	CodeInvalidConfig        Code = "invalid_config"
	CodeInvalidTemplate      Code = "invalid_template"
	CodeAmbiguousID          Code = "ambiguous_id"
	CodeLimitExceeded        Code = "limit_exceeded"
	CodeInvalidToken         Code = "invalid_token"
	CodeForbidden            Code = "forbidden"
	CodeNotFound             Code = "not_found"
	CodeModelNotFound        Code = "model_not_found"
	CodeThreadNotFound       Code = "thread_not_found"
	CodeNameTaken            Code = "name_taken"
	CodeIdempotencyConflict  Code = "idempotency_conflict"
	CodeEventCursorExpired   Code = "event_cursor_expired"
)

// Why a job was refused, or did not succeed.
const (
	CodeInvalidState    Code = "invalid_state"
	CodeStaleFence      Code = "stale_fence"
	CodeQueueFull       Code = "queue_full"
	CodeJobCanceled     Code = "job_canceled"
	CodeJobTimedOut     Code = "job_timed_out"
	CodeJobInterrupted  Code = "job_interrupted"
	CodeJobPaused       Code = "job_paused"
	CodeApprovalTimeout Code = "approval_timeout"
	CodeSessionMissing  Code = "session_missing"
	CodeHostFailed      Code = "host_failed"
	CodeCommandFailed   Code = "command_failed"
	CodeRoundsExhausted Code = "rounds_exhausted"
	CodeScheduleFailing Code = "schedule_failing"
	CodeBudgetExceeded  Code = "budget_exceeded"
	CodeRateExceeded    Code = "rate_exceeded"
)

// Failures of a CLI, of its provider, or of the worker that ran it.
const (
	CodeCLINotInstalled       Code = "cli_not_installed"
	CodeCLINotSignedIn        Code = "cli_not_signed_in"
	CodeCLINotSubscription    Code = "cli_not_subscription"
	CodeIsolationFailed       Code = "isolation_failed"
	CodeQuotaExceeded         Code = "quota_exceeded"
	CodePaidOverage           Code = "paid_overage"
	CodeProviderUnreachable   Code = "provider_unreachable"
	CodeProviderRefused       Code = "provider_refused"
	CodeProviderFailed        Code = "provider_failed"
	CodeContextLengthExceeded Code = "context_length_exceeded"
	CodeInvalidModelOutput    Code = "invalid_model_output"
	CodeOutputTooLarge        Code = "output_too_large"
	CodeWorkerFailed          Code = "worker_failed"
	CodeOutOfMemory           Code = "out_of_memory"
	CodeSetupFailed           Code = "setup_failed"
	CodeProviderRateLimited   Code = "provider_rate_limited"
	CodeProviderOverloaded    Code = "provider_overloaded"
	CodeSubscriptionUnusable  Code = "subscription_unusable"
	CodeSandboxUnavailable    Code = "sandbox_unavailable"
)

// Why a workspace could not be used, merged or removed.
const (
	CodeInvalidWorkspace Code = "invalid_workspace"
	CodeWorkspaceMissing Code = "workspace_missing"
	CodeMergeConflict    Code = "merge_conflict"
	CodeUnmergedWork     Code = "unmerged_work"
	CodeGitFailed        Code = "git_failed"
)

// Why work was not proven, or did not land.
const (
	CodeCheckFailed       Code = "check_failed"
	CodeUncheckedWork     Code = "unchecked_work"
	CodeUntrustedProject  Code = "untrusted_project"
	CodeBranchFailing     Code = "branch_failing"
	CodeNothingToLand     Code = "nothing_to_land"
	CodePullRequestFailed Code = "pull_request_failed"
)

// Why the bus refused a message.
const (
	CodeRunClosed         Code = "run_closed"
	CodeRecipientEnded    Code = "recipient_ended"
	CodeDirectUnavailable Code = "direct_unavailable"
)

// Why an agent was not launched, or may not have been.
const (
	CodeVersionChanged  Code = "version_changed"
	CodeCapacityReached Code = "capacity_reached"
	CodeLaunchUnknown   Code = "launch_unknown"
)

// Why a node cannot be reached, or let go.
const (
	CodeNodeUnreachable Code = "node_unreachable"
	CodeNodeLoginFailed Code = "node_login_failed"
	CodeHostKeyChanged  Code = "host_key_changed"
	CodeNodeNotReady    Code = "node_not_ready"
	CodeNodeBusy        Code = "node_busy"
)

// Failures of Firefly itself.
const (
	CodeInternal         Code = "internal_error"
	CodeUnavailable      Code = "service_unavailable"
	CodeProtocolMismatch Code = "protocol_mismatch"
)

var types = map[Code]ErrorType{
	CodeInvalidRequest:       TypeInvalidRequest,
	CodeUnsupportedParameter: TypeInvalidRequest,
	CodeUnsupportedEndpoint:  TypeNotFound,
	CodeInvalidSchema:        TypeInvalidRequest,
	CodeInvalidConfig:        TypeInvalidRequest,
	CodeInvalidTemplate:      TypeInvalidRequest,
	CodeAmbiguousID:          TypeInvalidRequest,
	CodeLimitExceeded:        TypeTooLarge,
	CodeInvalidToken:         TypeAuthentication,
	CodeForbidden:            TypePermission,
	CodeNotFound:             TypeNotFound,
	CodeModelNotFound:        TypeNotFound,
	CodeThreadNotFound:       TypeNotFound,
	CodeNameTaken:            TypeConflict,
	CodeIdempotencyConflict:  TypeConflict,
	CodeEventCursorExpired:   TypeConflict,

	CodeInvalidState:    TypeConflict,
	CodeStaleFence:      TypeConflict,
	CodeQueueFull:       TypeRateLimit,
	CodeJobCanceled:     TypeConflict,
	CodeJobTimedOut:     TypeTimeout,
	CodeJobInterrupted:  TypeUnavailable,
	CodeJobPaused:       TypeConflict,
	CodeApprovalTimeout: TypeConflict,
	CodeSessionMissing:  TypeConflict,
	CodeHostFailed:      TypeProvider,
	CodeCommandFailed:   TypeConflict,
	CodeRoundsExhausted: TypeConflict,
	CodeScheduleFailing: TypeConflict,
	CodeBudgetExceeded:  TypeRateLimit,
	CodeRateExceeded:    TypeRateLimit,

	CodeCLINotInstalled:       TypeUnavailable,
	CodeCLINotSignedIn:        TypeUnavailable,
	CodeCLINotSubscription:    TypeUnavailable,
	CodeIsolationFailed:       TypeUnavailable,
	CodeQuotaExceeded:         TypeRateLimit,
	CodePaidOverage:           TypeRateLimit,
	CodeProviderUnreachable:   TypeProvider,
	CodeProviderRefused:       TypeInvalidRequest,
	CodeProviderFailed:        TypeProvider,
	CodeContextLengthExceeded: TypeInvalidRequest,
	CodeInvalidModelOutput:    TypeProvider,
	CodeOutputTooLarge:        TypeProvider,
	CodeWorkerFailed:          TypeProvider,
	CodeOutOfMemory:           TypeProvider,
	CodeSetupFailed:           TypeProvider,
	CodeProviderRateLimited:   TypeRateLimit,
	CodeProviderOverloaded:    TypeUnavailable,
	CodeSubscriptionUnusable:  TypePermission,
	CodeSandboxUnavailable:    TypeUnavailable,

	CodeInvalidWorkspace:  TypeInvalidRequest,
	CodeWorkspaceMissing:  TypeConflict,
	CodeMergeConflict:     TypeConflict,
	CodeCheckFailed:       TypeConflict,
	CodeUncheckedWork:     TypeConflict,
	CodeUntrustedProject:  TypeConflict,
	CodeBranchFailing:     TypeConflict,
	CodeNothingToLand:     TypeConflict,
	CodePullRequestFailed: TypeConflict,
	CodeUnmergedWork:      TypeConflict,
	CodeGitFailed:         TypeConflict,

	CodeRunClosed:         TypeConflict,
	CodeRecipientEnded:    TypeConflict,
	CodeDirectUnavailable: TypeConflict,

	CodeVersionChanged:  TypeConflict,
	CodeCapacityReached: TypeConflict,
	CodeLaunchUnknown:   TypeConflict,

	CodeNodeUnreachable: TypeUnavailable,
	CodeNodeLoginFailed: TypeUnavailable,
	CodeHostKeyChanged:  TypeConflict,
	CodeNodeNotReady:    TypeUnavailable,
	CodeNodeBusy:        TypeConflict,

	CodeUnavailable:      TypeUnavailable,
	CodeProtocolMismatch: TypeConflict,
}

// Type returns the class of the code.
func (c Code) Type() ErrorType {
	if class, ok := types[c]; ok {
		return class
	}
	return TypeInternal
}
