package cgroup

import (
	"os"
	"os/exec"
)

// Start starts the command, whose SysProcAttr must be set, already inside the
// cgroup. Moving it in afterwards would let its first children escape.
func (g Group) Start(cmd *exec.Cmd) error {
	if g != "" {
		dir, err := os.Open(string(g))
		if err != nil {
			return err
		}
		defer dir.Close()
		cmd.SysProcAttr.UseCgroupFD = true
		cmd.SysProcAttr.CgroupFD = int(dir.Fd())
	}
	return cmd.Start()
}
