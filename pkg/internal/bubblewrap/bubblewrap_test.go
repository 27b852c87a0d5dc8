package bubblewrap

import (
	"strings"
	"testing"
)

func TestOnlyWhatIsHiddenAlreadyGetsNoMount(t *testing.T) {
	args := Args(false, []Mount{
		{Path: "/home", Access: Hidden}, {Path: "/home/.key", Access: Hidden}, {Path: "/home/.key/deep", Access: Hidden}, {Path: "/home2", Access: Hidden},
		{Path: "/home/src", Access: Read}, {Path: "/home/src-old", Access: Hidden}, {Path: "/home/src/key", Access: Hidden},
		{Path: "/tmp", Access: Scratch}, {Path: "/tmp/key", Access: Hidden},
	})
	const want = "--tmpfs /home --ro-bind /home/src /home/src --tmpfs /home/src/key --tmpfs /home2 --tmpfs /tmp --tmpfs /tmp/key " +
		"--remount-ro /home --remount-ro /home/src/key --remount-ro /home2 --remount-ro /tmp/key"
	if got := strings.Join(args[len(Args(false, nil)):], " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
