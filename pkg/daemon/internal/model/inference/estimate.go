package inference

import "regexp"

// No CLI counts tokens without calling its model, so these are rules of thumb.
const (
	BytesPerToken  = 4
	tokensPerEntry = 4
	tokensPerImage = 1600
)

// pdfPage matches the pages that are not compressed. Each counts as an image.
var pdfPage = regexp.MustCompile(`/Type\s*/Page\b`)

// EstimateTokens guesses the size of the request as a model would count it.
func (r Request) EstimateTokens() int {
	size, entries, images := 0, len(r.Messages)+len(r.Functions), 0
	for _, message := range r.Messages {
		for _, part := range message.Parts {
			size += len(part.Text)
			if part.Image != nil {
				images++
			}
			if part.PDF != nil {
				images += max(1, len(pdfPage.FindAllIndex(part.PDF.Data, -1)))
			}
		}
		for _, call := range message.Calls {
			size += len(call.Name) + len(call.Arguments)
			entries++
		}
	}
	for _, function := range r.Functions {
		size += len(function.Name) + len(function.Description) + len(function.Parameters)
	}
	if r.Format != nil {
		size += len(r.Format.Schema)
	}
	return (size+BytesPerToken-1)/BytesPerToken + entries*tokensPerEntry + images*tokensPerImage
}
