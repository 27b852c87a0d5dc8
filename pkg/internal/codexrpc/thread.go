package codexrpc

import "encoding/json"

// ThreadStartParams starts a thread.
type ThreadStartParams struct {
	Model          string `json:"model,omitempty"`
	ModelProvider  string `json:"modelProvider,omitempty"`
	Cwd            string `json:"cwd,omitempty"`
	ApprovalPolicy string `json:"approvalPolicy,omitempty"`
	Sandbox        string `json:"sandbox,omitempty"`
	Ephemeral      bool   `json:"ephemeral,omitempty"`
	// BaseInstructions replaces the coding-agent prompt, even when it points to "".
	BaseInstructions *string `json:"baseInstructions,omitempty"`
	// Config overrides settings by dotted key.
	Config map[string]any `json:"config,omitempty"`

	// The rest needs [Capabilities.ExperimentalAPI].

	// Environments, if empty but not nil, leaves the thread no machine to act on.
	Environments []struct{}    `json:"environments,omitzero"`
	DynamicTools []DynamicTool `json:"dynamicTools,omitempty"`
	RawEvents    bool          `json:"experimentalRawEvents,omitempty"`
}

// DynamicTool is a function that the client runs.
type DynamicTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// ThreadResult answers thread/start and thread/resume.
type ThreadResult struct {
	Thread Thread `json:"thread"`
	Model  string `json:"model"`
}

// Thread is a conversation.
type Thread struct {
	ID string `json:"id"`
}

// ThreadParams names a thread.
type ThreadParams struct {
	ThreadID string `json:"threadId"`
}

// InjectItemsParams appends to a thread's history, expanding nothing.
type InjectItemsParams struct {
	ThreadID string         `json:"threadId"`
	Items    []ResponseItem `json:"items"`
}

// The types of a [ResponseItem].
const (
	ResponseMessage        = "message"
	ResponseReasoning      = "reasoning"
	ResponseFunctionCall   = "function_call"
	ResponseFunctionOutput = "function_call_output"
)

// ResponseItem is an item of the Responses API, as the model sees or makes it.
type ResponseItem struct {
	Type      string    `json:"type"`
	Role      string    `json:"role,omitempty"`
	Content   []Content `json:"content,omitzero"`
	CallID    string    `json:"call_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	Namespace string    `json:"namespace,omitempty"`
	// Arguments is a string in a function call, and anything in other calls.
	Arguments any `json:"arguments,omitempty"`
	// Output is a string or a list of [Content].
	Output any `json:"output,omitempty"`
}

// Content is a part of a [ResponseItem].
type Content struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitempty"`
	ImageURL string  `json:"image_url,omitempty"`
}

// ToolCallResult answers item/tool/call.
type ToolCallResult struct {
	Success      bool          `json:"success"`
	ContentItems []ToolContent `json:"contentItems"`
}

// ToolContent is a part of a [ToolCallResult]: inputText or inputImage.
type ToolContent struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitempty"`
	ImageURL string  `json:"imageUrl,omitempty"`
}
