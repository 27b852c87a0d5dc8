// Package spool is the on-disk form of a spooled worker: one folder, written by
// its shim and read by whichever version of the spawner is running.
//
//	shim.sock    answers for exactly as long as the shim lives
//	worker.json  is on disk before the worker starts
//	stdout       only ever grows
//	exit.json    is on disk only once stdout is complete
//
// So with a dead socket, no worker.json means that nothing ran, and no exit.json
// that the worker was lost.
package spool

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/spawner/internal/cgroup"
)

// version is that of the files. A spawner reads its own and every earlier one.
const version = 1

const (
	socketName = "shim.sock"
	recordName = "worker.json"
	outputName = "stdout"
	exitName   = "exit.json"
)

// Dir is one worker's folder.
type Dir string

// Record is what must be known of a worker once its shim is gone.
type Record struct {
	Version   int          `json:"version"`
	StartedAt time.Time    `json:"started_at"`
	Cgroup    cgroup.Group `json:"cgroup,omitempty"`
	Marker    string       `json:"marker"`
}

// Socket is where the shim listens.
func (d Dir) Socket() string { return d.path(socketName) }

// Begin records that the worker is about to start, and returns the file for its output.
func (d Dir) Begin(record Record) (*os.File, error) {
	output, err := os.OpenFile(d.path(outputName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	record.Version = version
	if err := errors.Join(d.store(recordName, record), atomicfile.SyncDir(filepath.Dir(string(d)))); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return output, nil
}

// End records how the worker ended.
func (d Dir) End(exit spawnerproto.Exit) error { return d.store(exitName, exit) }

// Record fails with not_found if no worker was started.
func (d Dir) Record() (Record, error) {
	record, err := load[Record](d.path(recordName))
	switch {
	case err != nil:
		return Record{}, err
	case record == nil:
		return Record{}, api.Errorf(api.CodeNotFound, "the spawner has no worker %s", filepath.Base(string(d)))
	case record.Version > version:
		return Record{}, api.Errorf(api.CodeProtocolMismatch, "%s was written by a newer Firefly; install that version again", d)
	}
	return *record, nil
}

// Exit returns nil if no end has been recorded.
func (d Dir) Exit() (*spawnerproto.Exit, error) { return load[spawnerproto.Exit](d.path(exitName)) }

// OutputSize is the number of bytes spooled so far.
func (d Dir) OutputSize() (int64, error) {
	info, err := os.Stat(d.path(outputName))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// ReadOutput returns up to limit bytes from the offset on.
func (d Dir) ReadOutput(offset, limit int64) ([]byte, error) {
	output, err := os.Open(d.path(outputName))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	return io.ReadAll(io.NewSectionReader(output, offset, limit))
}

// SinceOutput is how long ago the output last grew, or 0 if that is not known.
func (d Dir) SinceOutput() time.Duration {
	info, err := os.Stat(d.path(outputName))
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// Remove deletes the folder. The record goes first, so that what an interruption
// leaves behind is never taken for a lost worker.
func (d Dir) Remove() error {
	if err := os.Remove(d.path(recordName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(string(d))
}

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// store makes the file appear whole and durably, or not at all.
func (d Dir) store(name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(d.path(name), data)
}

// load returns nil for a file that does not exist.
func load[T any](path string) (*T, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil //nolint:nilnil // absence is an answer here
	}
	if err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal(content, value); err != nil {
		return nil, &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return value, nil
}
