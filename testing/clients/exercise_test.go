package clients

import (
	"bytes"
	"context"
	"encoding/base64"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/firefly-bridge/firefly/testing/scripted"
	"github.com/firefly-bridge/firefly/testing/suite"
)

// task is something that an application does with an SDK.
type task string

const (
	// text returns a whole answer.
	text task = "text"
	// stream returns the text that it was given live.
	stream task = "stream"
	// tools offers square(n), runs it for as long as the model calls it, and
	// returns the last answer. streamedTools does so over streams.
	tools         task = "tools"
	streamedTools task = "streamedTools"
	// structured asks for {city, population} and returns the parsed "city: population".
	structured task = "structured"
	// describe sends the picture with the prompt.
	describe task = "describe"
)

// client does a task through one SDK and API. The text of an error that the SDK
// took for the API's own begins with its status.
type client func(ctx context.Context, do task, model, prompt string) (string, error)

// trial is one client on one profile.
type trial struct {
	suite  *suite.Suite
	client client
	model  string
}

// exercise has a client do everything that applications depend on.
func exercise(t *testing.T, s *suite.Suite, c client, profiles []string, more ...task) {
	t.Helper()
	for _, profile := range profiles {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			x := trial{suite: s, client: c, model: "bridge/" + profile}
			for _, do := range []task{text, stream} {
				t.Run(string(do), func(t *testing.T) { x.answers(t, do) })
			}
			for _, do := range []task{tools, streamedTools} {
				t.Run(string(do), func(t *testing.T) { x.loops(t, do) })
			}
			t.Run("structured", x.parses)
			t.Run("error in a stream", x.failsInMidStream)
			if slices.Contains(more, describe) {
				t.Run("image", x.sendsImage)
			}
		})
	}
	t.Run("error", func(t *testing.T) {
		_, err := c(t.Context(), text, "llama-0", "hello")
		if err == nil || !strings.HasPrefix(err.Error(), "404") || !strings.Contains(err.Error(), "bridge/codex") {
			t.Errorf("got %v, want a 404 that lists the models", err)
		}
	})
}

func (x trial) expect(t *testing.T, do task, script *scripted.Script, want string) {
	t.Helper()
	if got, err := x.client(t.Context(), do, x.model, script.Marker); got != want || err != nil {
		t.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

func (x trial) answers(t *testing.T, do task) {
	x.expect(t, do, x.suite.Model.Script(scripted.Reasoning("A greeting.").Then(scripted.Text("né ", "雪 ", "🦊"))), "né 雪 🦊")
}

func (x trial) loops(t *testing.T, do task) {
	script := x.suite.Model.Script(
		scripted.Reasoning("Two squares.").Then(scripted.Text("Squaring."), scripted.Call("square", `{"n":111}`), scripted.Call("square", `{"n":222}`)),
		scripted.Call("square", `{"n":333}`),
		scripted.Text("Done."),
	)
	x.expect(t, do, script, "Done.")
	requests := script.Requests()
	if len(requests) != 3 {
		t.Fatalf("the model was called %d times, want 3", len(requests))
	}
	var texts []string
	for _, message := range requests[2].Messages {
		texts = append(texts, message.Text)
	}
	seen := strings.Join(texts, "\n")
	rest := seen
	for _, want := range []string{script.Marker, "Squaring.", "111", "12321", "49284", "333", "110889"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("the last model call lacks %q in its place:\n%s", want, seen)
		}
	}
}

// parses allows for an SDK that gets its output by forcing a call of "json", as
// the AI SDK does on Messages with a model that it does not know.
func (x trial) parses(t *testing.T) {
	const city = `{"city":"Oslo","population":717710}`
	script := x.suite.Model.ScriptFunc(func(request *scripted.Request) scripted.Reply {
		if strings.Contains(string(request.Schema), `"json"`) {
			return scripted.Call("json", city)
		}
		return scripted.JSON(city)
	})
	x.expect(t, structured, script, "Oslo: 717710")
}

// failsInMidStream breaks the request only after its first word.
func (x trial) failsInMidStream(t *testing.T) {
	script := x.suite.Model.Script(scripted.Text("Half").Then(scripted.Call("undeclared", `{}`)))
	got, err := x.client(t.Context(), streamedTools, x.model, script.Marker)
	if err == nil || !strings.Contains(err.Error(), "undeclared") {
		t.Errorf("got %q and %v, want an error that names the function", got, err)
	}
}

func (x trial) sendsImage(t *testing.T) {
	script := x.suite.Model.Script(scripted.Text("A square."))
	x.expect(t, describe, script, "A square.")
	if images := script.Request(t, 0).Images(); !slices.Equal(images, []string{pictureURL()}) {
		t.Errorf("the model saw %.200q, want the picture", images)
	}
}

// picture is a PNG file in base64.
func picture() string {
	var file bytes.Buffer
	_ = png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8))) // A buffer takes every write.
	return base64.StdEncoding.EncodeToString(file.Bytes())
}

func pictureURL() string { return "data:image/png;base64," + picture() }
