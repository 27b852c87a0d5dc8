package messages

import (
	"context"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/compat"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// A thread is a conversation that the server holds, so that a request carries
// only its new messages. Anthropic's tool runners use one unless told not to.
// Here it is a chain of retained jobs, each named by its reply's ID.

// readThread reports whether the reply is to be retained, and returns the ID of
// the reply that the request continues, if any.
func readThread(body compat.Body) (retain bool, previous string) {
	thread := body.Child("thread")
	if !thread.Present() {
		return false, ""
	}
	thread.Required("type")
	if thread.Keyword("type", "create", "continue") != "continue" {
		return true, ""
	}
	for _, name := range []string{"system", "tools"} {
		if body.Has(name) {
			body.Invalid(name, "is kept from the start of a thread; leave it out, or create a new thread")
		}
	}
	return true, thread.Required("previous_message_id")
}

// continueThread gives request the history and the tools of the thread that ends in the reply id.
func continueThread(ctx context.Context, service compat.Service, id string, request *inference.Request) error {
	key, named := strings.CutPrefix(id, messagePrefix)
	stored, err := service.StoredCompletion(ctx, compat.JobID(key))
	if !named || api.HasCode(err, api.CodeNotFound) || err == nil && stored.Result == nil {
		return api.Errorf(api.CodeThreadNotFound,
			"%.80q is not a reply in a thread of this token; send the whole history under a new thread", id).WithParam("thread.previous_message_id")
	}
	if err != nil {
		return err
	}
	earlier, err := service.StoredRequest(ctx, stored.Job.ID)
	if err != nil {
		return err
	}
	request.Messages = slices.Concat(earlier.Messages, []inference.Message{compat.AnswerMessage(*stored.Result)}, request.Messages)
	request.Functions = earlier.Functions
	return nil
}
