package paths

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
)

// SessionDir is $XDG_RUNTIME_DIR, or empty if there is none.
//
// cron, sudo and some MCP hosts drop that variable. Their commands must still reach
// the user's Firefly and not start a second one, so its usual place is taken if
// Firefly is there and nothing says that another installation is meant.
func SessionDir() string {
	if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		return dir
	}
	usual := fmt.Sprintf("/run/user/%d", os.Geteuid())
	if _, err := os.Stat(filepath.Join(usual, "firefly")); err != nil || os.Getenv("XDG_STATE_HOME") != "" {
		return ""
	}
	if account, err := user.Current(); err != nil || account.HomeDir != os.Getenv("HOME") {
		return ""
	}
	return usual
}
