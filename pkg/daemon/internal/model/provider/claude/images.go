package claude

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/model/inference"
)

// Anthropic's limits on images.
const (
	maxImages     = 100
	maxImageBytes = 5 << 20 // in base64
	maxImageSide  = 8000
	// In a request with more than manyImages, no side is longer than manyImageSide.
	manyImages, manyImageSide = 20, 2000
)

// checkImages refuses what the provider would, since Claude Code would silently ask again without
// the image. It shrinks an image of the user's to fit, but not one in a function's result.
func checkImages(messages []inference.Message) error {
	var count int
	var results []*inference.Image
	for _, message := range messages {
		for _, part := range message.Parts {
			if part.IsText() {
				continue
			}
			if count++; message.Role == inference.RoleTool && part.Image != nil {
				results = append(results, part.Image)
			}
		}
	}
	refuse := func(format string, args ...any) error {
		return api.Errorf(api.CodeInvalidRequest, format, args...).WithParam("messages")
	}
	side, when := maxImageSide, ""
	switch {
	case count > maxImages:
		return refuse("the conversation has %d images and PDFs, and Anthropic takes at most %d; send fewer", count, maxImages)
	case count > manyImages:
		side, when = manyImageSide, fmt.Sprintf(" beside more than %d others", manyImages-1)
	}
	for _, result := range results {
		size, _, _ := image.DecodeConfig(bytes.NewReader(result.Data)) // the engine has decoded it
		if max(size.Width, size.Height) > side || base64.StdEncoding.EncodedLen(len(result.Data)) > maxImageBytes {
			return refuse("a function's result has an image of %d×%d pixels and %d bytes, and Anthropic takes%s at most %d pixels a side and %d bytes; send a smaller one",
				size.Width, size.Height, len(result.Data), when, side, base64.StdEncoding.DecodedLen(maxImageBytes))
		}
	}
	return nil
}
