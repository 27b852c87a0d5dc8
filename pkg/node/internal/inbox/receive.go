package inbox

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
	"github.com/firefly-bridge/firefly/pkg/internal/nodeproto"
)

// defaultWait is shorter than any agent's shell tool allows a command.
const defaultWait = 60 * time.Second

func (t tool) list(context.Context) (any, error) {
	after := t.flags.String("after", "", "")
	if err := t.parse(); err != nil {
		return nil, err
	}
	return t.unread(*after)
}

func (t tool) unread(after string) (list api.List[nodeproto.Letter], err error) {
	var last nodeproto.Letter
	if after = strings.TrimSpace(after); after != "" {
		if last, _, err = t.spool.Letter(after); err != nil {
			return list, err
		}
	}
	letters, err := t.spool.UnreadAfter(last.Seq, pageSize+1)
	return page(letters, func(letter nodeproto.Letter) string { return letter.DeliveryID }), err
}

// wait is list, once that has something or the time is up.
func (t tool) wait(ctx context.Context) (any, error) {
	after, timeout := t.flags.String("after", "", ""), defaultWait
	t.flags.Func("timeout", "", func(text string) (err error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		timeout, err = config.ParseDuration(text)
		return err
	})
	if err := t.parse(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var list api.List[nodeproto.Letter]
	err := t.until(ctx, func() (_ bool, err error) {
		list, err = t.unread(*after)
		return len(list.Data) > 0, err
	})
	return list, err
}

func (t tool) read(context.Context) (any, error) {
	if err := t.parse("DELIVERY_ID"); err != nil {
		return nil, err
	}
	return t.spool.Read(strings.TrimSpace(t.flags.Arg(0)))
}
