package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
)

const worktreeFiles = 20_000

// worktree compares a job in a new worktree of a large repository with the same steps by hand.
func (r *rig) worktree(ctx context.Context) error {
	const samples = 7
	checkout, err := r.largeCheckout(ctx)
	if err != nil {
		return err
	}
	prompt := r.agent("echo done > result", new(atomic.Pointer[time.Time]))
	ways := []struct {
		name, script string
		took         []time.Duration
	}{
		{name: "by hand", script: `git worktree add -q -b "$NAME" "../$NAME"; cd "../$NAME"
			"$CODEX" exec --sandbox workspace-write "$PROMPT" </dev/null; git add -A; git commit -qm Work`},
		{name: firefly, script: `"$FIREFLY" job submit --worktree --wait "$PROMPT"`},
	}
	for n := range samples {
		for i, way := range ways {
			variables := fmt.Sprintf("NAME=hand%d PROMPT=%q CODEX=%q FIREFLY=%q\n", n, prompt, r.suite.Home.Executable(r.provider), filepath.Join(r.suite.Bin, "firefly"))
			syscall.Sync() // Neither way waits for the other's files to reach the disk.
			start := time.Now()
			if _, err := r.sh(ctx, checkout, variables+way.script); err != nil {
				return err
			}
			ways[i].took = append(ways[i].took, time.Since(start))
		}
	}
	committed, err := r.sh(ctx, checkout, `for branch in $(git for-each-ref --format='%(refname)' refs/heads); do git diff --name-only main "$branch"; done`)
	if got := strings.Count(committed, "result"); err != nil || got != samples*len(ways) {
		return errors.Join(err, fmt.Errorf("%d of %d results were committed", got, samples*len(ways)))
	}
	byHand, job := median(ways[0].took), median(ways[1].took)
	printTable(table.Row{"", "p50"}, []table.Row{{ways[0].name, showMillis(byHand)}, {ways[1].name, showMillis(job)}})
	r.target(fmt.Sprintf("a job on %d files, against the steps by hand", worktreeFiles), fmt.Sprintf("%.2f×", ratio(job, byHand)), "< 1.00×", job < byHand)
	return nil
}

// largeCheckout makes a repository that is packed, as a clone is. Its files have about 2 KB each.
func (r *rig) largeCheckout(ctx context.Context) (string, error) {
	const filesInFolder, lines = 20, 50
	dir := filepath.Join(r.suite.Home.Dir, "large")
	for n := range worktreeFiles {
		folder := filepath.Join(dir, strconv.Itoa(n/filesInFolder))
		text := strings.Repeat(fmt.Sprintf("This is one line of the file numbered %d\n", n), lines)
		if err := errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, strconv.Itoa(n)), []byte(text), 0o644)); err != nil {
			return "", err
		}
	}
	_, err := r.sh(ctx, dir, `git config --global user.name Tester; git config --global user.email tester@example.test
		git init -q -b main .; git -c core.bigFileThreshold=1 add .; git -c gc.auto=0 commit -qm Start; git repack -adq`)
	return dir, err
}
