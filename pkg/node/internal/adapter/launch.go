// Package adapter is what the helper shares with the code that runs beside an
// agent's runtime: the record of the launch, the journal of what the runtime was
// seen to do, and the socket through which it is handed messages.
//
// That code lives and dies with the agent, and only ever appends to the journal.
// So no evidence is lost while the helper is down.
package adapter

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// Command is the first argument with which the helper's program runs an adapter. The
// adapter's name and the launch's folder follow.
const Command = "adapter"

const launchFile = "launch.json"

// Launch is how one agent was started. It does not change, and later versions of the helper must read it.
type Launch struct {
	nodeproto.AdapterSpec
	// Dir holds this record and the journal. Sockets is a folder with a shorter path.
	Dir     string `json:"dir"`
	Sockets string `json:"sockets"`
	// Program is the helper's.
	Program string `json:"program"`
	// Support is as it was judged at the launch, which it shaped.
	Support      nodeproto.Support `json:"support"`
	Instructions string            `json:"instructions"`
}

// SpoolDir is the folder of the agent's spool.
func (l Launch) SpoolDir() string { return filepath.Dir(l.Tool) }

// File is where the record is kept.
func (l Launch) File() string { return filepath.Join(l.Dir, launchFile) }

// Journal returns the launch's journal.
func (l Launch) Journal() Journal { return JournalIn(l.Dir) }

// Save creates the folders and the journal, and then the record.
func (l Launch) Save() error {
	for _, dir := range []string{l.Dir, l.Sockets} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	journal, err := os.OpenFile(string(l.Journal()), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_ = journal.Close()
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return atomicfile.Write(l.File(), data)
}

// Load reads the record in dir.
func Load(dir string) (launch Launch, err error) {
	data, err := os.ReadFile(filepath.Join(dir, launchFile))
	if err == nil {
		err = json.Unmarshal(data, &launch)
	}
	return launch, err
}
