// Mangen writes the man pages and the shell completions, from the same tree of
// commands and table of config keys that the programs use, so they cannot drift.
//
// Run it in the repository's root as "mangen DIR". It writes DIR/man/man{1,5,7}
// and DIR/completions, and dates the pages by SOURCE_DATE_EPOCH if that is set.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/firefly-bridge/firefly/pkg/cli/internal/command"
	"github.com/firefly-bridge/firefly/pkg/cli/internal/root"
	"github.com/firefly-bridge/firefly/pkg/internal/config/reference"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: mangen DIR")
	}
	date, err := sourceDate(os.Getenv("SOURCE_DATE_EPOCH"))
	if err == nil {
		err = generate(".", os.Args[1], date)
	}
	if err != nil {
		log.Fatal("mangen: ", err)
	}
}

func sourceDate(epoch string) (time.Time, error) {
	if epoch == "" {
		return time.Now(), nil
	}
	seconds, err := strconv.ParseInt(epoch, 10, 64)
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH must be a number of seconds: %w", err)
	}
	return time.Unix(seconds, 0), nil
}

func generate(repository, dir string, date time.Time) error {
	overview, err := os.ReadFile(filepath.Join(repository, "man", "firefly.7.md"))
	if err != nil {
		return err
	}
	firefly := root.Command(&command.Env{})
	pages := append(commandPages(firefly),
		page{"firefly", 7, string(overview)},
		page{"firefly-config", 5, reference.Manual() + seeAlso("firefly(1)", "firefly-reload(1)", "firefly(7)")},
	)
	// The page of a command that is gone must not be packaged.
	err = os.RemoveAll(filepath.Join(dir, "man"))
	for _, page := range pages {
		err = errors.Join(err, write(filepath.Join(dir, "man", page.path()), page.roff(date)))
	}
	files := map[string]string{"bash": "firefly.bash", "zsh": "_firefly", "fish": "firefly.fish"}
	for shell, generate := range root.CompletionScripts(firefly) {
		var script bytes.Buffer
		err = errors.Join(err, generate(&script), write(filepath.Join(dir, "completions", files[shell]), script.Bytes()))
	}
	return err
}

//nolint:gosec // these files are installed for everyone to read
func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
