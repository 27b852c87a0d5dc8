package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http/httputil"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
	"github.com/firefly-bridge/firefly/pkg/node/internal/userenv"
)

// lookUp returns the type of each object that is here. A partial clone does not fetch the rest.
func (g git) lookUp(ctx context.Context, ids []string) (types map[string]string, _ error) {
	var query strings.Builder
	for _, id := range ids {
		if nodeproto.IsObjectID(id) {
			query.WriteString(id + "\n")
		}
	}
	answers, err := g.withEnv(userenv.Vars{"GIT_NO_LAZY_FETCH": "1"}).withInput(query.String()).output(ctx, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	types = map[string]string{}
	for answer := range strings.Lines(answers) {
		if id, kind, _ := strings.Cut(strings.TrimSpace(answer), " "); kind != "missing" {
			types[id] = kind
		}
	}
	return types, err
}

// existing returns those of the IDs that are commits here.
func (g git) existing(ctx context.Context, ids []string) ([]string, error) {
	types, err := g.lookUp(ctx, ids)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return types[id] != "commit" }), err
}

// landmarks returns enough of a repository's commits to find what another shares with it.
// It leaves out the HEADs of other worktrees, since git fails on one that is being added.
func (g git) landmarks(ctx context.Context) ([]string, error) {
	recent, recentErr := g.words(ctx, "rev-list", "--single-worktree", "--all", "--max-count=2000")
	tips, err := g.words(ctx, "rev-list", "--single-worktree", "--all", "--no-walk")
	return append(recent, tips...), cmp.Or(recentErr, err)
}

// repositoryOf returns git, run at the top of a checkout or a mirror that was resolved earlier.
func (a Area) repositoryOf(ctx context.Context, checkout string) (git, error) {
	if err := checkUnmoved(checkout); err != nil {
		return git{}, err
	}
	return a.git(ctx, checkout)
}

// FindMissing returns those of the wanted objects that a repository lacks, and the commits that it has.
func (a Area) FindMissing(ctx context.Context, objects nodeproto.Objects) (nodeproto.Objects, error) {
	g, err := a.repositoryOf(ctx, objects.Checkout)
	if err != nil {
		return objects, err
	}
	types, err := g.lookUp(ctx, objects.Wanted)
	if objects.Wanted = slices.DeleteFunc(objects.Wanted, func(id string) bool { return types[id] != "" }); len(objects.Wanted) > 0 && err == nil {
		objects.Have, err = g.landmarks(ctx)
	}
	return objects, err
}

// Pack serves [nodeproto.PackStream].
func (a Area) Pack(ctx context.Context, objects nodeproto.Objects, upgrade transport.Upgrade) error {
	g, err := a.repositoryOf(ctx, objects.Checkout)
	if err != nil {
		return err
	}
	shared, err := g.existing(ctx, objects.Have)
	if err != nil {
		return err
	}
	var revisions strings.Builder
	for _, id := range objects.Wanted {
		revisions.WriteString(id + "\n")
	}
	for _, id := range shared {
		revisions.WriteString("^" + id + "\n")
	}
	conn, err := upgrade()
	if err != nil {
		return err
	}
	// A partial clone sends its history as it has it, without fetching every old file.
	pack := g.command("pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--missing=allow-promisor", "--stdout")
	chunks := httputil.NewChunkedWriter(conn)
	failure := pack.Stream(ctx, strings.NewReader(revisions.String()), chunks)
	return errors.Join(chunks.Close(), g.conclude(ctx, conn, "pack-objects", failure))
}

// Unpack serves [nodeproto.UnpackStream]. The objects appear together or not at all.
func (a Area) Unpack(ctx context.Context, request nodeproto.UnpackRequest, upgrade transport.Upgrade) error {
	g, err := a.repositoryOf(ctx, request.Checkout)
	if err != nil {
		return err
	}
	conn, err := upgrade()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	args := []string{"index-pack", "--stdin", "--fix-thin"}
	if request.Untrusted {
		args = append(args, "--strict")
	}
	failure := g.command(args...).Stream(ctx, conn, io.Discard)
	_, err = io.Copy(io.Discard, conn) // the sender reads nothing until it has finished
	return errors.Join(err, g.conclude(ctx, conn, "index-pack", failure))
}

// conclude writes a stream's verdict. A helper that is stopping gives none, so that its caller tries again.
func (g git) conclude(ctx context.Context, stream io.Writer, command string, failure error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	var verdict nodeproto.Verdict
	if failure != nil {
		verdict.Error = api.AsError(g.explain(command, failure))
	}
	return json.NewEncoder(stream).Encode(verdict)
}
