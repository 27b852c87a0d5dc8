package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// fetched is a reference that Firefly has made in a user's repository, for work on another machine.
type fetched struct {
	Checkout string `json:"checkout"`
	Ref      string `json:"ref"`
	Commit   string `json:"commit"`
}

func (a Area) fetchedFile(id string) string { return filepath.Join(a.dir, "fetched", id+".json") }

// keepFetched notes a reference before it makes it, so that none is left behind.
func (a Area) keepFetched(ctx context.Context, g git, id, ref, commit string) error {
	if err := checkID(id); err != nil {
		return err
	}
	known, err := loadJSON[[]fetched](a.fetchedFile(id))
	if next := (fetched{g.dir, ref, commit}); err == nil && !slices.Contains(known, next) {
		err = saveJSON(a.fetchedFile(id), append(known, next))
	}
	if err != nil {
		return err
	}
	return g.run(ctx, "update-ref", "--no-deref", "-m", "firefly: fetch", ref, commit+"^{commit}")
}

// Hold keeps git from pruning a commit. The reference is no branch, so the commit still counts as the work's own.
func (a Area) Hold(ctx context.Context, request nodeproto.HoldRequest) error {
	g, err := a.repositoryOf(ctx, request.Checkout)
	if err != nil {
		return err
	}
	return a.keepFetched(ctx, g, request.ID, "refs/firefly/held/"+request.ID, request.Commit)
}

// DropFetched removes the references that were made for a workspace.
func (a Area) DropFetched(ctx context.Context, id string) error {
	if err := checkID(id); err != nil {
		return err
	}
	known, err := loadJSON[[]fetched](a.fetchedFile(id))
	if err != nil {
		return err
	}
	for _, each := range known {
		// This fails if the checkout is gone, or if later work of the same name has the reference now.
		if g, err := a.repositoryOf(ctx, each.Checkout); err == nil {
			_ = g.run(ctx, "update-ref", "--no-deref", "-d", each.Ref, each.Commit)
		}
	}
	if err := os.Remove(a.fetchedFile(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
