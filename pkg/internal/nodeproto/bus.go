package nodeproto

import (
	"context"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The methods of the bus. [Client] describes each.
const (
	OpenSpoolMethod    transport.Method[Request[Roster], Spool]                  = "/v1/spools/open"
	PushMethod         transport.Method[Request[Push], Pushed]                   = "/v1/spools/push"
	CollectMethod      transport.Method[Request[Collect], []Collected]           = "/v1/spools/collect"
	SettleMethod       transport.Method[Request[[]Settlement], transport.None]   = "/v1/spools/settle"
	ReadOutboxMethod   transport.Method[Request[string], []api.OutboxMessage]    = "/v1/spools/outbox"
	ArchiveSpoolMethod transport.Method[Request[ArchiveRequest], transport.None] = "/v1/spools/archive"
)

// MaxBatch is the most messages and reports that one [Client.Collect] returns.
const MaxBatch = 256

// Spool locates an agent's files on its node.
type Spool struct {
	Dir string `json:"dir"`
	// Tool is the agent's inbox tool. Outbox is the only folder that it writes to.
	Tool   string `json:"tool"`
	Outbox string `json:"outbox"`
}

// Roster is what an agent's tool knows without asking.
type Roster struct {
	Agent  api.BusMember   `json:"agent"`
	Run    string          `json:"run"`
	Peers  []api.BusMember `json:"peers"`
	Limits SpoolLimits     `json:"limits"`
}

// SpoolLimits are the controller's limits of the same names.
type SpoolLimits struct {
	InboxMessages  int   `json:"inbox_messages"`
	OutboxMessages int   `json:"outbox_messages"`
	BusMessage     int64 `json:"bus_message"`
	SpoolFile      int64 `json:"spool_file"`
	SpoolFiles     int   `json:"spool_files"`
	SpoolSize      int64 `json:"spool_size"`
	NodeSpools     int   `json:"node_spools"`
}

// Letter is one delivery, as its recipient sees it.
type Letter struct {
	// Seq orders an inbox.
	Seq        int64              `json:"seq"`
	DeliveryID string             `json:"delivery_id"`
	MessageID  string             `json:"message_id"`
	Run        string             `json:"run"`
	Sender     string             `json:"sender"`
	SenderName string             `json:"sender_name"`
	Delivery   api.DeliveryMethod `json:"delivery"`
	ReplyTo    string             `json:"reply_to,omitempty"`
	Text       string             `json:"text"`
	CreatedAt  time.Time          `json:"created_at"`
}

// Push brings spools up to date. Rosters come first, and create a spool that is missing.
type Push struct {
	Rosters []Roster `json:"rosters,omitempty"`
	// Letters are in order, by recipient.
	Letters map[string][]Letter `json:"letters,omitempty"`
}

// Pushed says how far a push got.
type Pushed struct {
	// Stored counts, by recipient, the first letters that are now on disk.
	Stored map[string]int `json:"stored,omitempty"`
	// Problems says, by agent, what kept back its roster or its other letters.
	Problems map[string]string `json:"problems,omitempty"`
}

// Collect asks for whatever agents have left in their spools.
type Collect struct {
	// Held are the agents whose messages are not wanted now. Their reports still are.
	Held []string `json:"held,omitempty"`
}

// Collected is what one agent has left, oldest first.
type Collected struct {
	// Agent is taken from the folder, never from what is in it.
	Agent    string     `json:"agent"`
	Messages []Outgoing `json:"messages,omitempty"`
	Reports  []Report   `json:"reports,omitempty"`
}

// Outgoing is a file in an outbox.
type Outgoing struct {
	File string `json:"file"`
	api.OutboxMessage
	// Fault says why the file is no message, if it is none.
	Fault string `json:"fault,omitempty"`
}

// Report is an observation of a delivery.
type Report struct {
	File       string            `json:"file"`
	DeliveryID string            `json:"delivery_id"`
	State      api.DeliveryState `json:"state"`
	Detail     string            `json:"detail,omitempty"`
}

// Settlement tells a spool what the controller has committed of what it collected.
type Settlement struct {
	Agent    string    `json:"agent"`
	Receipts []Receipt `json:"receipts,omitempty"`
	Reports  []Report  `json:"reports,omitempty"`
	// Held says why the agent's next message stays where it is, if it does.
	Held *api.Error `json:"held,omitempty"`
}

// Receipt is the fate of an [Outgoing] file: stored as a message, or refused for good.
type Receipt struct {
	File    string          `json:"file"`
	Message *api.BusMessage `json:"message,omitempty"`
	Refusal *api.Refusal    `json:"refusal,omitempty"`
}

// ArchiveRequest names a spool to be moved to the node's archive.
type ArchiveRequest struct {
	Agent        string `json:"agent"`
	NodeArchives int    `json:"node_archives"`
}

// OpenSpool creates an agent's spool, or brings its roster up to date.
func (c *Client) OpenSpool(ctx context.Context, roster Roster) (Spool, error) {
	return call(ctx, c, OpenSpoolMethod, roster)
}

// Push stores rosters and letters. A letter that an inbox has had before is not stored again.
func (c *Client) Push(ctx context.Context, push Push) (Pushed, error) {
	return call(ctx, c, PushMethod, push)
}

// Collect waits until a spool has something, and returns it. It removes nothing:
// the same things come again until they are settled.
func (c *Client) Collect(ctx context.Context, request Collect) ([]Collected, error) {
	return call(ctx, c, CollectMethod, request)
}

// Settle files away what the controller has committed.
func (c *Client) Settle(ctx context.Context, settlements []Settlement) error {
	_, err := call(ctx, c, SettleMethod, settlements)
	return err
}

// ReadOutbox returns an agent's unpublished messages, also from the archive.
func (c *Client) ReadOutbox(ctx context.Context, agent string) ([]api.OutboxMessage, error) {
	return call(ctx, c, ReadOutboxMethod, agent)
}

// ArchiveSpool moves a spool, whole, to the archive.
func (c *Client) ArchiveSpool(ctx context.Context, request ArchiveRequest) error {
	_, err := call(ctx, c, ArchiveSpoolMethod, request)
	return err
}
