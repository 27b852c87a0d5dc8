package compat

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Content reads a member that is a string or an array of parts. Each part is
// given to read with its type. Empty text is left out, so that the several ways
// of writing "nothing" make one history.
func Content(o Object, name string, read func(part Object, kind string) inference.Part) []inference.Part {
	var parts []inference.Part
	keep := func(part inference.Part) {
		if part != (inference.Part{}) {
			parts = append(parts, part)
		}
	}
	if o.IsString(name) {
		keep(inference.Part{Text: o.String(name)})
		return parts
	}
	if raw := o.take(name); raw != nil && raw[0] != '[' {
		o.Invalid(name, "must be a string or an array of parts")
	}
	for part := range o.Children(name) {
		part.Require("type")
		keep(read(part, part.Keyword("type")))
	}
	return parts
}

// Text reads a part whose text is in the named member.
func Text(part Object, name string) inference.Part {
	part.Require(name)
	return inference.Part{Text: part.String(name)}
}

// UnsupportedPart refuses a part by its type.
func UnsupportedPart(part Object, kind string) inference.Part {
	part.Unsupported("type", "%.64q is not supported: the CLIs take only text, images and documents, so send its content as one of those", kind)
	return inference.Part{}
}

// ImageURL reads an image from a member that holds a data URL.
func ImageURL(o Object, name string) inference.Part {
	mediaType, encoded := dataURL(o, name, "image", "image/png")
	return Image(o, name, mediaType, encoded)
}

// dataURL splits a member that holds one. The rest of the arguments word the advice if it does not.
func dataURL(o Object, name, noun, example string) (mediaType, encoded string) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(o.Required(name)), ":")
	header, encoded, _ := strings.Cut(rest, ",")
	switch {
	case !strings.EqualFold(scheme, "data"):
		o.Unsupported(name, "is not a data URL, and Firefly fetches nothing; send the %s as data:%s;base64,…", noun, example)
	case !strings.HasSuffix(strings.ToLower(header), ";base64"):
		o.Invalid(name, "must be a data URL in base64, such as data:%s;base64,…", example)
	}
	mediaType, _, _ = strings.Cut(header, ";")
	return mediaType, encoded
}

func decodeBase64(o Object, name, what, encoded string) []byte {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "= \r\n"))
	if err != nil {
		o.Invalid(name, "does not hold %s in standard base64: %v", what, err)
	}
	return data
}

// Image decodes the base64 of an image, which came from the named member.
func Image(o Object, name, mediaType, encoded string) inference.Part {
	return inference.Part{Image: &inference.Image{MediaType: strings.ToLower(strings.TrimSpace(mediaType)), Data: decodeBase64(o, name, "an image", encoded)}}
}

// AnswerMessage returns an earlier answer as an entry of a history.
func AnswerMessage(result inference.Result) inference.Message {
	message := inference.Message{Role: inference.RoleAssistant, Calls: slices.Clone(result.Calls)}
	if result.Text != "" {
		message.Parts = []inference.Part{{Text: result.Text}}
	}
	return message
}
