package workspace

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/firefly-bridge/firefly/testing/assert"
)

func TestACallerWhoLeavesDoesNotInterruptGit(t *testing.T) {
	f := newFixture(t)
	// With this lock in its way, git waits while it holds the branch's own.
	f.sh(f.checkout, `git branch spare; git config core.packedRefsTimeout -1; touch .git/packed-refs.lock`)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	g, err := f.git(ctx, f.checkout)
	assert.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- g.run(ctx, "update-ref", "-d", heads+"spare") }()
	for !exists(filepath.Join(f.checkout, ".git", heads+"spare.lock")) && len(ended) == 0 {
		time.Sleep(time.Millisecond)
	}
	leave()
	f.sh(f.checkout, `rm .git/packed-refs.lock`)
	assert.NoError(t, <-ended)
	f.expect(f.checkout, `git branch --list spare; find .git -name '*.lock'`, "")
}
