package messages

import "github.com/firefly-bridge/firefly/pkg/daemon/internal/inference"

// No CLI counts tokens without calling its model, so these are rules of thumb.
const (
	bytesPerToken  = 4
	tokensPerEntry = 4
	tokensPerImage = 1600
)

func estimateTokens(request inference.Request) int {
	size, entries, images := 0, len(request.Messages)+len(request.Functions), 0
	for _, message := range request.Messages {
		for _, part := range message.Parts {
			size += len(part.Text)
			if part.Image != nil {
				images++
			}
		}
		for _, call := range message.Calls {
			size += len(call.Name) + len(call.Arguments)
			entries++
		}
	}
	for _, function := range request.Functions {
		size += len(function.Name) + len(function.Description) + len(function.Parameters)
	}
	if request.Format != nil {
		size += len(request.Format.Schema)
	}
	return (size+bytesPerToken-1)/bytesPerToken + entries*tokensPerEntry + images*tokensPerImage
}
