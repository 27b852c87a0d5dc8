package workspace

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
)

// fenceConfig names an extension that no git knows. git stops its search for a repository
// at the first that it finds, refuses this one, and prints the name as the reason.
const fenceConfig = `[core]
	repositoryFormatVersion = 1
[extensions]
	not-a-git-repository--run-git-init-first = true
`

// fence keeps git, run below dir, from finding a repository above it, such as one in the
// user's home. GIT_CEILING_DIRECTORIES would not reach a shell that clears its environment.
func fence(dir string) error {
	if !isInRepository(dir) || exists(filepath.Join(dir, "HEAD")) {
		return nil
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "objects"), 0o700),
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		atomicfile.Write(filepath.Join(dir, "config"), []byte(fenceConfig)),
		atomicfile.Write(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n")),
	)
}

func isInRepository(dir string) bool {
	parent := filepath.Dir(dir)
	return exists(filepath.Join(dir, ".git")) || parent != dir && isInRepository(parent)
}
