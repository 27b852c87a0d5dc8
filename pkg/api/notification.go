package api

import "time"

// NotificationType says what a [Notification] tells of.
type NotificationType string

// The types of notification.
const (
	NotifyJobSucceeded      NotificationType = "job.succeeded"
	NotifyJobLanded         NotificationType = "job.landed"
	NotifyJobFailed         NotificationType = "job.failed"
	NotifyJobCanceled       NotificationType = "job.canceled"
	NotifyJobPaused         NotificationType = "job.paused"
	NotifyJobApproval       NotificationType = "job.approval"
	NotifyWorkflowSucceeded NotificationType = "workflow.succeeded"
	NotifyWorkflowLanded    NotificationType = "workflow.landed"
	NotifyWorkflowFailed    NotificationType = "workflow.failed"
	NotifyWorkflowCanceled  NotificationType = "workflow.canceled"
	NotifyWorkflowPaused    NotificationType = "workflow.paused"
	NotifyWorkflowApproval  NotificationType = "workflow.approval"
	// NotifyScheduleFailed is for a schedule that has stopped because its work fails.
	NotifyScheduleFailed  NotificationType = "schedule.failed"
	NotifyAgentNeedsInput NotificationType = "agent.needs_input"
	NotifyAgentCrashed    NotificationType = "agent.crashed"
	NotifyAgentLanded     NotificationType = "agent.landed"
	// NotifyAgentFailed is for an agent that could not start, or whose work could not land.
	NotifyAgentFailed       NotificationType = "agent.failed"
	NotifyProviderSignedOut NotificationType = "provider.signed_out"
	NotifyNodeLost          NotificationType = "node.lost"
	// NotifyTest goes to every receiver, whichever types it has chosen.
	NotifyTest NotificationType = "notify.test"
)

// NotificationTypes lists those that a receiver can choose from.
func NotificationTypes() []NotificationType {
	return []NotificationType{
		NotifyJobSucceeded, NotifyJobLanded, NotifyJobFailed, NotifyJobCanceled, NotifyJobPaused, NotifyJobApproval,
		NotifyWorkflowSucceeded, NotifyWorkflowLanded, NotifyWorkflowFailed, NotifyWorkflowCanceled, NotifyWorkflowPaused, NotifyWorkflowApproval,
		NotifyScheduleFailed,
		NotifyAgentNeedsInput, NotifyAgentCrashed, NotifyAgentLanded, NotifyAgentFailed, NotifyProviderSignedOut, NotifyNodeLost,
	}
}

// Notification is what a receiver in the config is sent, in the shape that Standard Webhooks recommends.
type Notification struct {
	// ID is the same for each try, and for each receiver.
	ID        string           `json:"id"`
	Type      NotificationType `json:"type"`
	Timestamp time.Time        `json:"timestamp"`
	Data      NotificationData `json:"data"`
}

// NotificationData has the fields of an [AttentionItem]. Detail, Prompt and Result go only to a receiver that asks for content.
type NotificationData struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Message string `json:"message"`
	Command string `json:"command,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Prompt  string `json:"prompt,omitempty"`
	Result  string `json:"result,omitempty"`
}

// ReceiverTest is how one receiver took a test notification.
type ReceiverTest struct {
	// Receiver is "desktop", a command's program, or a URL's host.
	Receiver string `json:"receiver"`
	// Error is empty if the receiver took it.
	Error string `json:"error,omitempty"`
	// SecretFile holds the key that signs its webhooks, unless the config has one.
	SecretFile string `json:"secret_file,omitempty"`
	// Pending counts the real notifications that it has yet to take.
	Pending int64 `json:"pending"`
}
