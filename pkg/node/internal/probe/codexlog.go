package probe

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// maxCodexLog bounds the log database in each of Codex's private homes. Codex adds some
// 50 KB to it for a completion, and has no setting that turns it off.
const maxCodexLog = 16 << 20

// rotateCodexLog gives Codex an empty log once the present one is too large. It returns
// where the logs are, which changes only then.
//
// A worker may have the log open. SQLite keeps its -wal and -shm files beside the target
// of a link, so with a link to a new folder the old worker and the new share no file.
func rotateCodexLog(home string) (targets []string, _ error) {
	names, _ := fs.Glob(os.DirFS(home), "logs_*.sqlite") // the pattern is well formed
	for _, name := range names {
		path := filepath.Join(home, name)
		target, err := os.Readlink(path)
		linked := err == nil
		if !linked {
			target = path
		}
		if sizeOf(target)+sizeOf(target+"-wal") > maxCodexLog {
			old := target
			if target, err = linkToNewLog(path); err != nil {
				return nil, err
			}
			if folder := filepath.Dir(old); linked && filepath.Dir(folder) == home {
				err = os.RemoveAll(folder)
			}
			if err := errors.Join(err, os.RemoveAll(path+"-wal"), os.RemoveAll(path+"-shm")); err != nil {
				return nil, err
			}
		}
		if target != path {
			targets = append(targets, target)
		}
	}
	return targets, nil
}

func linkToNewLog(path string) (target string, _ error) {
	folder, err := os.MkdirTemp(filepath.Dir(path), "log-")
	if err != nil {
		return "", err
	}
	target = filepath.Join(folder, filepath.Base(path))
	return target, link(target, path)
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
