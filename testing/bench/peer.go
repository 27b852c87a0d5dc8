package main

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/firefly-bridge/firefly/testing/realcli"
)

// The peer is a published gateway that starts Claude Code for each request.
const (
	peerName    = "claude-max-api-proxy"
	peerVersion = "1.0.0"
	peerPort    = "3456"
)

// installPeer returns the peer's entry point.
func installPeer(ctx context.Context) (string, error) {
	modules, err := realcli.InstallPackage(ctx, peerName, peerVersion)
	return filepath.Join(modules, peerName, "dist", "server", "standalone.js"), err
}

func (r *rig) openPeer(ctx context.Context, callers int) (*entry, error) {
	script, err := installPeer(ctx)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "node", script, peerPort)
	cmd.Env, cmd.Dir = r.suite.Home.Env(), r.suite.Home.Dir
	server, err := startChild(cmd)
	if err != nil {
		return nil, err
	}
	addr := net.JoinHostPort("127.0.0.1", peerPort)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			_ = conn.Close()
			break
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			server.stop()
			return nil, fmt.Errorf("the peer did not start: %w", err)
		}
	}
	client := newGateway("http://"+addr, "unused", "claude-opus-4")
	return &entry{callers: slices.Repeat([]caller{client}, callers), processes: r.outside, close: server.stop}, nil
}
