package compat

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// Body is a request's JSON object, within the limits on size and depth.
type Body struct {
	Object
	exact []byte
}

// ReadText reads r's body whatever its Content-Type, which curl gets wrong by
// default. It returns the body as sent, and as text that is within the limits.
func ReadText(w http.ResponseWriter, r *http.Request, limits config.Limits, room Room) (exact, text []byte, err error) {
	if exact, err = readBounded(w, r, limits.RequestBody); err != nil {
		return nil, nil, err
	}
	text = bytes.TrimPrefix(exact, []byte("\ufeff"))
	if !utf8.Valid(text) {
		return nil, nil, api.Errorf(api.CodeInvalidRequest, "the request body is not UTF-8; encode it as UTF-8, uncompressed")
	}
	if err := checkShape(text, limits, room); err != nil {
		return nil, nil, err
	}
	return exact, text, nil
}

// ReadBody reads r's body as a JSON object.
func (g *Gateway) ReadBody(w http.ResponseWriter, r *http.Request) (Body, error) {
	limits := g.service.Limits()
	exact, text, err := ReadText(w, r, limits, RoomForHistory)
	if err != nil {
		return Body{}, err
	}
	if !json.Valid(text) {
		syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(any))) // which fails before it decodes anything
		return Body{}, api.Errorf(api.CodeInvalidRequest, "the request body is not valid JSON at byte %d: %v", syntax.Offset, syntax)
	}
	root := membersOf(bytes.TrimSpace(text))
	if root == nil {
		return Body{}, api.Errorf(api.CodeInvalidRequest, "the request body must be a JSON object")
	}
	return Body{Object: newObject(root, "", &findings{limits: limits}), exact: exact}, nil
}

func readBounded(w http.ResponseWriter, r *http.Request, limit config.Size) ([]byte, error) {
	tooLarge := func() error {
		discardRest(w, r)
		return api.Errorf(api.CodeLimitExceeded, "the request body is over %d bytes; send less, or raise limits.request_body", limit)
	}
	if r.ContentLength > int64(limit) {
		return nil, tooLarge()
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limit)))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge()
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		discardRest(w, r)
		return nil, refusal
	}
	if err != nil {
		return nil, api.Errorf(api.CodeInvalidRequest, "the request body did not arrive whole (%v); send it again", err)
	}
	return body, nil
}

// discardRest briefly takes what a refused caller is still sending. Many read no
// reply until they have sent it all, and would see only a broken pipe.
func discardRest(w http.ResponseWriter, r *http.Request) {
	const patience = 500 * time.Millisecond
	if r.Header.Get("Expect") == "" && http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) == nil {
		_, _ = io.Copy(io.Discard, r.Body) // the refusal stands however this ends
	}
}

// Rename gives the format's own names for parameters that the operations, when
// they refuse one, call by its name in Chat Completions.
func (b Body) Rename(names map[string]string) { b.findings.names = names }

// Model returns the name of the model, which every request must have.
func (b Body) Model() string {
	name := strings.TrimSpace(b.String("model"))
	if name == "" {
		b.Invalid("model", "is required; GET /v1/models lists the names")
	}
	return name
}

// MaxTokens reads the limit on the answer's length, which is the least of the named members. Whether
// it is applied depends on the model, so it is reported as ignored only once that is known.
func (b Body) MaxTokens(names ...string) (limit int) {
	for _, name := range names {
		if tokens := int(min(b.Number(name, 0), math.MaxInt32)); tokens > 0 && (limit == 0 || tokens < limit) {
			limit = tokens
		}
	}
	b.findings.lengthLimits = names
	return limit
}

// Bridge returns the "bridge" member. A misspelt option is refused, since
// without it the work would run in a way that was not asked for.
func (b Body) Bridge() api.BridgeOptions {
	bridge := b.Child("bridge")
	options := api.BridgeOptions{
		Execution:  api.Execution(bridge.Keyword("execution", string(api.ExecutionInference), string(api.ExecutionAgent), string(api.ExecutionHost))),
		Background: bridge.Bool("background", false),
		Stream:     bridge.Keyword("stream", config.StreamLive, config.StreamBuffered, config.StreamEager),
		Workspace:  bridge.String("workspace"),
	}
	for _, name := range bridge.unread() {
		bridge.Invalid(name, "is not an option; the options are execution, background, stream and workspace")
	}
	return options
}
