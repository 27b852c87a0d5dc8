package main

import (
	"encoding/json"
	"io"
	"os/exec"
	"syscall"
)

// child is a process that speaks JSON lines on its standard streams.
type child struct {
	cmd *exec.Cmd
	io.WriteCloser
	io.Reader
	output *json.Decoder
}

func startChild(cmd *exec.Cmd) (*child, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return &child{cmd: cmd, WriteCloser: stdin, Reader: stdout, output: json.NewDecoder(stdout)}, cmd.Start()
}

func (c *child) send(message any) error { return json.NewEncoder(c).Encode(message) }

// stop kills the child and its own children, whose exit status is of no interest.
func (c *child) stop() {
	_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL)
	_ = c.cmd.Wait()
}
