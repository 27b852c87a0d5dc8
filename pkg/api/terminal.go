package api

import "time"

// Terminal is the tmux session of an agent.
type Terminal struct {
	ID      string `json:"id"`
	AgentID string `json:"agent_id"`
	// Name and State are the agent's.
	Name  string     `json:"name"`
	State AgentState `json:"state"`
	Node  string     `json:"node"`
	// Viewers counts those attached through this service.
	Viewers int `json:"viewers"`
	// Screen is plain text: what is visible now, or what was when the agent ended.
	// Lists leave it out.
	Screen string `json:"screen,omitempty"`
}

// TerminalTicket lets one viewer attach to one terminal, once, with the authority of
// whoever asked for it.
type TerminalTicket struct {
	Ticket    string    `json:"ticket"`
	ExpiresAt time.Time `json:"expires_at"`
}

// TerminalSocketPath is the WebSocket of every terminal. It takes no token.
//
// The viewer's first message is a [TerminalControl] with a ticket. From then on,
// binary messages are the terminal's output and the viewer's keys, and each text
// message from the viewer is a TerminalControl. The service stops sending while
// [TerminalWindow] bytes of output are unacknowledged.
//
// The service closes with a reason for people, and one of these statuses: 1000, the
// viewer detached or the agent ended; 1008, refused or revoked; 1012, the service or
// the node is away, so try again with a new ticket.
const TerminalSocketPath = "/v1/bridge/terminal-socket"

// TerminalWindow is how many bytes of output may be on their way to a viewer.
const TerminalWindow = 256 << 10

// TerminalControl is a viewer's text message.
type TerminalControl struct {
	// Ticket and Term belong in the first message. Term is the viewer's $TERM, by
	// default xterm-256color.
	Ticket string `json:"ticket,omitempty"`
	Term   string `json:"term,omitempty"`
	// Columns and Rows are the viewer's size. One too small to use is ignored.
	Columns int `json:"columns,omitempty"`
	Rows    int `json:"rows,omitempty"`
	// Ack is how many more bytes of output the viewer has drawn.
	Ack int `json:"ack,omitempty"`
}
