// Command openapi prints the API's description, from which the console's types are generated.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/firefly-bridge/firefly/pkg/daemon/internal/edge/rest"
	"github.com/firefly-bridge/firefly/pkg/daemon/internal/ops"
)

func main() {
	if err := json.NewEncoder(os.Stdout).Encode(rest.New(ops.New(ops.Config{})).OpenAPI()); err != nil {
		log.Fatal(err)
	}
}
