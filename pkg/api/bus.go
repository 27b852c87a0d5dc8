package api

import "time"

// Operator is the person at the controller, as a sender and as a recipient.
const Operator = "operator"

// BusRunState is where a run of the bus stands.
type BusRunState string

// The states of a run. One whose archiving was cut off stays archiving until that is asked again.
const (
	BusRunOpen      BusRunState = "open"
	BusRunClosed    BusRunState = "closed"
	BusRunArchiving BusRunState = "archiving"
	BusRunArchived  BusRunState = "archived"
)

// BusRun is a group of agents that may message each other, and their messages.
type BusRun struct {
	ID    string      `json:"id"`
	Name  string      `json:"name"`
	State BusRunState `json:"state"`
	// Imported marks the record of a run from elsewhere. Nothing in it is ever delivered.
	Imported bool        `json:"imported,omitempty"`
	Members  []BusMember `json:"members" nullable:"false"`
	Messages int64       `json:"messages"`
	// Unread counts the messages to the operator that are not yet marked read.
	Unread    int64     `json:"unread"`
	CreatedAt time.Time `json:"created_at"`
}

// BusMember is an agent as its run knows it.
type BusMember struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Node string `json:"node"`
	// Direct is set if the agent takes direct deliveries.
	Direct bool `json:"direct"`
	Ended  bool `json:"ended"`
}

// DeliveryMethod says how a message reaches an agent.
type DeliveryMethod string

// The methods of delivery.
const (
	// DeliverInbox leaves the message for the agent's inbox tool, and wakes nobody.
	DeliverInbox DeliveryMethod = "inbox"
	// DeliverDirect also hands it to the agent's runtime, which may start a turn.
	DeliverDirect DeliveryMethod = "direct"
)

// DeliveryState is the most that has been observed of a delivery.
type DeliveryState string

// The states of a delivery.
const (
	DeliveryQueued    DeliveryState = "queued"
	DeliveryOnNode    DeliveryState = "on_node"
	DeliveryRead      DeliveryState = "read"
	DeliverySubmitted DeliveryState = "submitted"
	DeliveryIncluded  DeliveryState = "included"
	DeliveryUncertain DeliveryState = "uncertain"
	DeliveryFailed    DeliveryState = "failed"
	DeliveryCanceled  DeliveryState = "canceled"
)

// DeliveryStates lists every state.
func DeliveryStates() []DeliveryState {
	return []DeliveryState{
		DeliveryQueued, DeliveryOnNode, DeliveryRead, DeliverySubmitted, DeliveryIncluded, DeliveryUncertain, DeliveryFailed, DeliveryCanceled,
	}
}

// BusMessage is a message, with a receipt for each recipient.
type BusMessage struct {
	ID  string `json:"id"`
	Run string `json:"run"`
	// Sender is an agent's ID, or [Operator].
	Sender     string         `json:"sender"`
	SenderName string         `json:"sender_name"`
	Text       string         `json:"text"`
	ReplyTo    string         `json:"reply_to"`
	Delivery   DeliveryMethod `json:"delivery"`
	Deliveries []Delivery     `json:"deliveries" nullable:"false"`
	CreatedAt  time.Time      `json:"created_at"`
}

// Delivery is the fate of a message at one recipient.
type Delivery struct {
	ID string `json:"id"`
	// Recipient is an agent's ID, or [Operator].
	Recipient     string        `json:"recipient"`
	RecipientName string        `json:"recipient_name"`
	State         DeliveryState `json:"state"`
	// Detail says why it waits or failed, such as for a full inbox.
	Detail    string    `json:"detail,omitempty"`
	UpdatedAt time.Time `json:"updated_at"`
}

// CreateBusRun asks for a new run.
type CreateBusRun struct {
	Name string `json:"name" maxLength:"100" doc:"A name that can stand for the run's ID."`
}

// SendBusMessage asks for a message to be sent.
type SendBusMessage struct {
	Recipients []string       `json:"recipients" nullable:"false" doc:"The IDs or names of agents in the run."`
	Text       string         `json:"text" doc:"What to say, in at most limits.bus_message bytes."`
	Delivery   DeliveryMethod `json:"delivery,omitempty" enum:"inbox,direct" doc:"Default: inbox, which wakes nobody."`
	ReplyTo    string         `json:"reply_to,omitempty" doc:"The ID of the message that this answers."`
}

// ImportBusRun is an exported run: its first line, and then the others.
type ImportBusRun struct {
	Run      BusRun       `json:"run" doc:"The first line's run."`
	Messages []BusMessage `json:"messages" doc:"The other lines, in order."`
}

// Mailbox is the state of an agent's inbox and outbox.
type Mailbox struct {
	// Unread counts the messages in the inbox, and Queued those that wait on the controller.
	Unread int64 `json:"unread"`
	Queued int64 `json:"queued"`
	// Full is set while the inbox takes no more.
	Full bool `json:"full"`
	// Refusals are the latest 16 of the agent's messages that were refused for good.
	Refusals []Refusal `json:"refusals,omitempty"`
}

// Refusal is why a message of an agent's will never be sent.
type Refusal struct {
	// ID is the message's idempotency key.
	ID     string    `json:"id"`
	Code   Code      `json:"code"`
	Detail string    `json:"detail"`
	Time   time.Time `json:"time"`
}

// OutboxMessage is a message that an agent has written, and that lies on its node.
type OutboxMessage struct {
	IdempotencyKey string `json:"idempotency_key"`
	SendBusMessage
	CreatedAt time.Time `json:"created_at"`
}

// The notifications of the bus. Their subject is the run's ID, and each carries a [BusChange].
const (
	EventBusRun      EventType = "bus.run"
	EventBusMessage  EventType = "bus.message"
	EventBusDelivery EventType = "bus.delivery"
	EventBusRefusal  EventType = "bus.refusal"
)

// BusChange names what has changed in a run.
type BusChange struct {
	MessageID  string `json:"message_id,omitempty"`
	DeliveryID string `json:"delivery_id,omitempty"`
	// AgentID is the sender of a message or of a refused one, or the recipient of a delivery.
	AgentID string `json:"agent_id,omitempty"`
	// State is the run's or the delivery's.
	State string `json:"state,omitempty"`
}
