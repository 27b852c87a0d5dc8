// Command scripted-model serves the scripted model by itself, for trying
// Firefly by hand and for tests that run on another system.
//
// It answers with a fixed text, unless the last message has a line such as:
//
//	!say TEXT        answer with TEXT
//	!shell COMMAND   run COMMAND with the CLI's shell tool, then answer
//	!sleep DURATION  wait before going on
//	!hang            never answer
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/firefly-bridge/firefly/testing/realcli"
	"github.com/firefly-bridge/firefly/testing/scripted"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:0", "the `address` to serve on; the URL is printed")
	home := flag.String("home", "", "a scratch `folder` to fill with made-up sign-ins, and with wrapped CLIs in .local/bin")
	flag.Parse()
	if err := run(*listen, *home); err != nil {
		fmt.Fprintln(os.Stderr, "scripted-model:", err)
		os.Exit(1)
	}
}

func run(listen, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	model, err := scripted.Start(scripted.Options{Addr: listen, Default: scripted.Obey, Forget: true})
	if err != nil {
		return err
	}
	defer model.Close()
	if dir != "" {
		home := realcli.Home{Dir: dir, ModelURL: model.URL()}
		if err := home.Add(ctx, scripted.Providers()...); err != nil {
			return err
		}
	}
	fmt.Println(model.URL())
	<-ctx.Done()
	return nil
}
