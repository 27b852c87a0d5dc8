package spawnerproto

import (
	"time"

	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The arguments that make firefly-spawner do one thing and exit.
const (
	// EndWorkersCommand ends every spooled worker, as [Lost], since no client asked.
	EndWorkersCommand = "end-workers"
	// EndAllCommand also ends every terminal, as [Stopped].
	EndAllCommand = "end-all"
)

// The calls about the spawner and its attached workers.
const (
	StatusMethod transport.Method[transport.None, Status] = "/v1/status"
	// StartStream starts an attached worker and is its lifeline: an EOF from the client
	// ends the worker. The spawner sends one thing, the [Exit] in JSON.
	StartStream transport.Stream[StartRequest] = "/v1/attached/start"
	// StdioStream carries the worker's stdin and stdout, unframed.
	StdioStream transport.Stream[Key]        = "/v1/attached/stdio"
	UsageMethod transport.Method[Key, Usage] = "/v1/attached/usage"
	// LendStream keeps a file in memory until an EOF from the client. The spawner sends one thing, its path in JSON.
	LendStream transport.Stream[LendRequest] = "/v1/attached/lend"
)

// The calls about spooled workers.
const (
	SpawnMethod   transport.Method[StartRequest, Worker]        = "/v1/spooled/spawn"
	SendMethod    transport.Method[SendRequest, transport.None] = "/v1/spooled/send"
	ReadMethod    transport.Method[ReadRequest, Chunk]          = "/v1/spooled/read"
	StopMethod    transport.Method[Key, Exit]                   = "/v1/spooled/stop"
	ListMethod    transport.Method[ListRequest, []Worker]       = "/v1/spooled/list"
	ReleaseMethod transport.Method[Key, transport.None]         = "/v1/spooled/release"
)

// Key names a worker. Both parts are letters, digits, "_" and "-".
type Key struct {
	// Controller is the daemon that owns the worker; a machine may serve several.
	Controller string `json:"controller"`
	ID         string `json:"id"`
}

// StartRequest asks for a worker.
type StartRequest struct {
	Key
	Spec Spec `json:"spec"`
}

// LendRequest asks for a file that a worker can open by its path, and that never reaches the disk.
type LendRequest struct {
	// Extension ends the file's name.
	Extension string `json:"extension"`
	Data      []byte `json:"data"`
}

// Input is a piece of a spooled worker's stdin.
type Input struct {
	// Seq counts from 1. A repeat is dropped, and a gap is refused.
	Seq  int64  `json:"seq"`
	Data []byte `json:"data,omitempty"`
	// Close ends stdin after Data.
	Close bool `json:"close,omitempty"`
	// TimeLimit, unless it is zero, replaces the worker's and counts from now.
	TimeLimit time.Duration `json:"time_limit,omitempty"`
}

// SendRequest gives input to a spooled worker.
type SendRequest struct {
	Key
	Input Input `json:"input"`
}

// ReadRequest asks for a spooled worker's output.
type ReadRequest struct {
	Key
	Offset int64 `json:"offset"`
}

// Chunk is a piece of a spooled worker's stdout, cut at any byte.
type Chunk struct {
	Data []byte `json:"data,omitempty"`
	// Exit is set once nothing follows Data.
	Exit *Exit `json:"exit,omitempty"`
	// SinceOutput is how long ago the worker last wrote, and SinceExit how long ago it ended. Unlike
	// times, they mean the same on a machine whose clock is wrong.
	SinceOutput time.Duration `json:"since_output,omitempty"`
	SinceExit   time.Duration `json:"since_exit,omitempty"`
}

// ListRequest asks for one controller's spooled workers.
type ListRequest struct {
	Controller string `json:"controller"`
}
