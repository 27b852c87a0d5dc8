package notifier

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/firefly-bridge/firefly/pkg/api"
	"github.com/firefly-bridge/firefly/pkg/internal/atomicfile"
	"github.com/firefly-bridge/firefly/pkg/internal/buildinfo"
	"github.com/firefly-bridge/firefly/pkg/internal/config"
)

// secretBytes is within what Standard Webhooks asks of a key.
const secretBytes = 32

func (n *Notifier) callWebhook(ctx context.Context, receiver config.Receiver, id string, body []byte) error {
	secret, err := n.secretOf(receiver)
	if err != nil {
		return err
	}
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return fmt.Errorf("%s holds no key (%w); delete it, and Firefly makes another", n.SecretFile, err)
	}
	now := time.Now()
	signature, err := signer.Sign(id, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, receiver.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", api.ServiceName+"/"+buildinfo.Version)
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)

	// A redirect would turn the request into a GET, or take it to somebody whom the owner did not name.
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

func (n *Notifier) secretOf(receiver config.Receiver) (string, error) {
	if receiver.Secret != "" {
		return receiver.Secret, nil
	}
	n.makingSecret.Lock()
	defer n.makingSecret.Unlock()
	stored, err := os.ReadFile(n.SecretFile)
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.TrimSpace(string(stored)), err
	}
	key := make([]byte, secretBytes)
	rand.Read(key)
	secret := "whsec_" + base64.StdEncoding.EncodeToString(key)
	return secret, atomicfile.Write(n.SecretFile, []byte(secret+"\n"))
}
