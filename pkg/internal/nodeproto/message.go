package nodeproto

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/firefly-bridge/firefly/pkg/api"
)

const (
	// MaxRecipients bounds the deliveries of one message.
	MaxRecipients = 64
	// HeaderRoom is what a spool file may need besides its text.
	HeaderRoom  = 12 << 10
	maxRefBytes = 128
)

var messageKey = regexp.MustCompile(`^[!-~]{1,128}$`)

// CheckKey refuses what cannot be the idempotency key of an agent's message.
func CheckKey(key string) error {
	if !messageKey.MatchString(key) {
		return api.Errorf(api.CodeInvalidRequest, "an idempotency key is 1 to 128 ASCII characters, with no space")
	}
	return nil
}

// CheckMessage refuses a message that no run could take. The tool and the
// controller both apply it, since the controller does not trust a node to have.
func CheckMessage(message api.SendBusMessage, limits SpoolLimits) error {
	invalid := func(param, why string) error { return api.Errorf(api.CodeInvalidRequest, "%s", why).WithParam(param) }
	tooLong := func(ref string) bool { return len(ref) > maxRefBytes }
	switch size := int64(len(message.Text)); {
	case size > limits.BusMessage:
		return api.Errorf(api.CodeLimitExceeded,
			"the text is %d bytes long, and the limit is %d; put it in a file and send the path, or raise limits.bus_message", size, limits.BusMessage).WithParam("text")
	case size+HeaderRoom > limits.SpoolFile:
		return api.Errorf(api.CodeLimitExceeded, "a text of %d bytes does not fit in a spool file; shorten it, or raise limits.spool_file", size).WithParam("text")
	case strings.TrimSpace(message.Text) == "":
		return invalid("text", "the text is empty")
	case !utf8.ValidString(message.Text) || strings.ContainsRune(message.Text, 0):
		return invalid("text", "the text must be UTF-8, with no NUL")
	case message.Delivery != api.DeliverInbox && message.Delivery != api.DeliverDirect:
		return invalid("delivery", `the delivery must be "inbox" or "direct"`)
	case len(message.Recipients) == 0:
		return invalid("recipients", "name at least one recipient, since nothing is broadcast")
	case len(message.Recipients) > MaxRecipients:
		return api.Errorf(api.CodeLimitExceeded, "a message may have %d recipients; send it in several", MaxRecipients).WithParam("recipients")
	case slices.ContainsFunc(message.Recipients, tooLong):
		return invalid("recipients", "a recipient is an agent's ID or name")
	case tooLong(message.ReplyTo):
		return invalid("reply_to", "a reply names a message by its ID")
	}
	return nil
}
