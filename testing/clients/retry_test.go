package clients

import (
	"errors"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// askAgent sends agent work with the SDK's default retries, and returns how many
// times it was sent. With loseReply, the first reply never reaches the SDK.
func askAgent(t *testing.T, script *scripted.Script, loseReply bool, options ...option.RequestOption) (*openai.ChatCompletion, int32, error) {
	t.Helper()
	s := suite.Shared(t)
	var sent atomic.Int32
	options = append(options,
		option.WithJSONSet("bridge.execution", "agent"),
		option.WithMiddleware(func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			response, err := next(request)
			if sent.Add(1) == 1 && loseReply && err == nil {
				return nil, errors.Join(errors.New("the connection broke"), response.Body.Close())
			}
			return response, err
		}))
	sdk := newOpenAI(s, s.Token(t, api.ScopeInfer, api.ScopeJobsSubmit))
	completion, err := sdk.Chat.Completions.New(t.Context(), openai.ChatCompletionNewParams{
		Model: "bridge/codex", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(script.Marker)},
	}, options...)
	return completion, sent.Load(), err
}

func TestSDKDoesNotRetryFailedAgentWork(t *testing.T) {
	t.Parallel()
	script := suite.Shared(t).Model.Script(scripted.Text("prose"))
	_, sent, err := askAgent(t, script, false, option.WithJSONSet("response_format.type", "json_object"))
	failure, ok := errors.AsType[*openai.Error](err)
	if !ok || failure.StatusCode != http.StatusFailedDependency || failure.Response.Header.Get("X-Should-Retry") != "false" || sent != 1 {
		t.Errorf("got %v after %d tries, want one that ends in a 424", err, sent)
	}
}

func TestRetryAfterALostReplyDoesNotRepeatAgentWork(t *testing.T) {
	t.Parallel()
	script := suite.Shared(t).Model.Script(scripted.Text("Done."))
	_, sent, err := askAgent(t, script, true)
	if failure, ok := errors.AsType[*openai.Error](err); !ok || failure.StatusCode/100 != 4 || sent != 2 || len(script.Requests()) != 1 {
		t.Errorf("got %v after %d tries and %d model calls, want the one retry refused", err, sent, len(script.Requests()))
	}
}

func TestRetryWithAnIdempotencyKeyGetsTheFirstAnswer(t *testing.T) {
	t.Parallel()
	script := suite.Shared(t).Model.Script(scripted.Text("Done."))
	completion, sent, err := askAgent(t, script, true, option.WithHeader("Idempotency-Key", "once"))
	if err != nil || completion.Choices[0].Message.Content != "Done." || sent != 2 || len(script.Requests()) != 1 {
		t.Errorf("got %v and %v after %d tries and %d model calls, want the answer from one", completion, err, sent, len(script.Requests()))
	}
}
