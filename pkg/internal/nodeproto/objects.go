package nodeproto

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http/httputil"
	"regexp"
	"slices"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/transport"
)

// The steps that copy git objects from one machine's repository to another's, in order.
const (
	FindMissingMethod transport.Method[Request[Objects], Objects] = "/v1/objects/missing"
	// PackStream carries a pack in HTTP's chunks, and then a [Verdict].
	PackStream transport.Stream[Request[Objects]] = "/v1/objects/pack"
	// UnpackStream takes a pack up to the end of its input, and then carries a [Verdict].
	UnpackStream transport.Stream[Request[UnpackRequest]] = "/v1/objects/unpack"
)

// maxFetchBytes bounds what a node can put into a user's repository at once.
const maxFetchBytes = 2 << 30

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// IsObjectID reports whether text is the whole ID of a git object.
func IsObjectID(text string) bool { return objectID.MatchString(text) }

// Objects are those that the wanted ones lead to in a checkout's repository, less the history of the commits in Have.
type Objects struct {
	Checkout string   `json:"checkout"`
	Wanted   []string `json:"wanted"`
	Have     []string `json:"have,omitempty"`
}

// UnpackRequest names the checkout whose repository is to store a pack.
type UnpackRequest struct {
	Checkout string `json:"checkout"`
	// Untrusted has every object checked first.
	Untrusted bool `json:"untrusted,omitempty"`
}

// Verdict ends a stream. It tells a failure of git's from a link that was cut.
type Verdict struct {
	Error *api.Error `json:"error,omitempty"`
}

// repository is that of a checkout or a mirror, on a helper's machine.
type repository struct {
	*Client
	checkout string
}

// copyObjects sends what the destination lacks of some commits and tags. It sets no reference.
func copyObjects(ctx context.Context, from, to repository, wanted []string) (size int64, _ error) {
	missing, err := call(ctx, to.Client, FindMissingMethod, Objects{Checkout: to.checkout, Wanted: wanted})
	if err != nil || len(missing.Wanted) == 0 {
		return 0, err
	}
	// A node must not choose what it is sent.
	missing.Checkout, missing.Wanted = from.checkout, Common(wanted, missing.Wanted)
	source, err := PackStream.Open(ctx, from.rpc, Request[Objects]{Controller: from.controller, Args: missing})
	if err != nil {
		return 0, err
	}
	defer source.Close()
	fetching, limit := from.isRemote(), int64(math.MaxInt64)
	if fetching {
		limit = maxFetchBytes
	}
	sink, err := UnpackStream.Open(ctx, to.rpc, Request[UnpackRequest]{Controller: to.controller, Args: UnpackRequest{to.checkout, fetching}})
	if err != nil {
		return 0, err
	}
	defer sink.Close()
	defer context.AfterFunc(ctx, func() { _, _ = source.Close(), sink.Close() })()

	packed := bufio.NewReader(source)
	switch size, err = io.CopyN(sink, httputil.NewChunkedReader(packed), limit); {
	case err == nil:
		return 0, api.Errorf(api.CodeLimitExceeded, "the commits on the node %s take over %d GiB; fetch them from %s with git", from.node, limit>>30, from.checkout)
	case !errors.Is(err, io.EOF):
		return 0, cutOff(ctx, err)
	}
	if err := readVerdict(ctx, packed); err != nil {
		return 0, err
	}
	if err := sink.CloseWrite(); err != nil {
		return 0, cutOff(ctx, err)
	}
	return size, readVerdict(ctx, sink)
}

// Common returns those of our objects that are among theirs.
func Common(ours, theirs []string) []string {
	theirs = slices.Sorted(slices.Values(theirs))
	return slices.DeleteFunc(slices.Clone(ours), func(id string) bool {
		_, found := slices.BinarySearch(theirs, id)
		return !found
	})
}

func readVerdict(ctx context.Context, stream io.Reader) error {
	const longest = 64 << 10
	var verdict Verdict
	if err := json.NewDecoder(io.LimitReader(stream, longest)).Decode(&verdict); err != nil {
		return cutOff(ctx, err)
	}
	if verdict.Error != nil {
		return verdict.Error
	}
	return nil
}

func cutOff(ctx context.Context, cause error) error {
	return cmp.Or[error](ctx.Err(), api.Errorf(api.CodeUnavailable, "the transfer of commits was cut off (%v); see `firefly node list`, and try again", cause))
}
