package engine

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // registers a format that both providers take
	"image/jpeg"
	_ "image/png" // likewise
	"slices"

	_ "golang.org/x/image/webp" // likewise

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// maxPixels bounds the memory that decoding takes. It is Anthropic's limit too.
const maxPixels = 8000 * 8000

// prepareImages decodes each image, since both CLIs silently put a note in
// place of a broken one. It also corrects the media type, which clients guess.
func (p *Plan) prepareImages() error {
	messages, shared := p.request.Messages, true
	number := 0
	for i := range messages {
		for j, part := range messages[i].Parts {
			if part.Image == nil {
				continue
			}
			number++
			mediaType, err := mediaTypes.get(part.Image.Data, 1, decodeImage)
			if err != nil {
				return invalid("messages", "image %d cannot be read (%v); send a whole PNG, JPEG, GIF or WebP file", number, err)
			}
			if mediaType == part.Image.MediaType {
				continue
			}
			if shared {
				messages, shared = cloneParts(messages), false
			}
			messages[i].Parts[j].Image = &inference.Image{MediaType: mediaType, Data: part.Image.Data}
		}
	}
	if p.request.Messages = messages; number > 0 || inference.HasPDF(messages) {
		p.request.Messages = withAttachmentsFromTheUser(messages)
	}
	return nil
}

// withAttachmentsFromTheUser moves an image or a PDF of the assistant's or the system's, which the providers
// refuse, to a user message that follows.
func withAttachmentsFromTheUser(messages []inference.Message) []inference.Message {
	isAttachment := func(part inference.Part) bool { return !part.IsText() }
	moved := make([]inference.Message, 0, len(messages))
	for _, message := range messages {
		if message.Role == inference.RoleUser || message.Role == inference.RoleTool || !slices.ContainsFunc(message.Parts, isAttachment) {
			moved = append(moved, message)
			continue
		}
		carrier := inference.TextMessage(inference.RoleUser, fmt.Sprintf("The attachments of the %s message above:", message.Role))
		carrier.Parts = append(carrier.Parts, slices.DeleteFunc(slices.Clone(message.Parts), inference.Part.IsText)...)
		message.Parts = slices.DeleteFunc(slices.Clone(message.Parts), isAttachment)
		moved = append(moved, message, carrier)
	}
	return moved
}

func cloneParts(messages []inference.Message) []inference.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Parts = slices.Clone(messages[i].Parts)
	}
	return messages
}

func decodeImage(data []byte) (mediaType string, err error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	if header.Width*header.Height > maxPixels {
		return "", fmt.Errorf("at %d×%d it has more than %d million pixels", header.Width, header.Height, maxPixels/1_000_000)
	}
	_, _, err = image.Decode(bytes.NewReader(data))
	// A sound JPEG may use a feature that only Go's decoder lacks.
	if _, exotic := errors.AsType[jpeg.UnsupportedError](err); err != nil && !exotic {
		return "", err
	}
	return "image/" + format, nil
}
