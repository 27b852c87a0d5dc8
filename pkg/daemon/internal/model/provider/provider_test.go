package provider

import (
	"testing"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

func TestEachProviderCanDoWhatItsDescriptionSays(t *testing.T) {
	for _, provider := range config.AllProviders() {
		if protocol := Of(provider); protocol.NewDriver == nil || (protocol.Pool != nil) != provider.Can(api.CanServeModels) {
			t.Errorf("%s has the protocol %+v", provider, protocol)
		}
	}
}
