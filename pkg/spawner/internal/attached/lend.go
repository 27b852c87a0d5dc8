package attached

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/spawnerproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// Lender gives workers files that are only in memory. It is a folder, which holds a link to each.
type Lender string

// Clear removes the links that a killed spawner left.
func (l Lender) Clear() error { return os.RemoveAll(string(l)) }

// Lend serves [spawnerproto.LendStream].
func (l Lender) Lend(ctx context.Context, request spawnerproto.LendRequest, upgrade transport.Upgrade) error {
	name := rand.Text() + request.Extension
	if filepath.Base(name) != name {
		return api.Errorf(api.CodeInvalidRequest, "%q cannot end the name of a file", request.Extension)
	}
	descriptor, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("make a file in memory: %w", err)
	}
	file := os.NewFile(uintptr(descriptor), name)
	defer file.Close()
	if _, err := file.Write(request.Data); err != nil {
		return err
	}
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return err
	}
	link := filepath.Join(string(l), name)
	if err := os.Symlink(fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), descriptor), link); err != nil {
		return err
	}
	// The link goes before the file is closed, since the descriptor's number may then be another file's.
	defer func() { _ = os.Remove(link) }()

	conn, err := upgrade()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := json.NewEncoder(conn).Encode(link); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, conn)
	return err
}
