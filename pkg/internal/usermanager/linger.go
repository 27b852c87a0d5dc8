package usermanager

import (
	"os"
	"os/user"
	"path/filepath"
)

// lingerMarkers is where logind keeps a file for each user whose manager outlives a logout.
const lingerMarkers = "/var/lib/systemd/linger"

// Lingers reports whether the user's services outlive their last logout.
func Lingers() bool {
	_, err := os.Stat(filepath.Join(lingerMarkers, UserName()))
	return err == nil
}

// UserName is the account's name, or what a shell would replace with it.
func UserName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return "$USER"
}
