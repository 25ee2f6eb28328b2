package hostrun

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

const maxReplyBytes = 64 << 20

// object is a JSON request body.
type object map[string]any

// api is the HTTP side of one host.
type api struct {
	url, password string
	client        *http.Client
}

// RefusedError is a request that the host turned down, as V1 does with all of
// them when its config is invalid.
type RefusedError struct {
	Status  int
	Message string
}

func (e *RefusedError) Error() string {
	return fmt.Sprintf("OpenCode answered %d: %s", e.Status, e.Message)
}

// get asks again when V2 gives up, after five seconds, on a project that a busy machine is still loading.
func (a api) get(ctx context.Context, path string) (gjson.Result, error) {
	const attempts = 6
	for attempt := 1; ; attempt++ {
		reply, err := a.send(ctx, http.MethodGet, path, nil)
		var refused *RefusedError
		if attempt == attempts || !errors.As(err, &refused) || refused.Status != http.StatusServiceUnavailable {
			return reply, err
		}
	}
}

func (a api) post(ctx context.Context, path string, body object) (gjson.Result, error) {
	return a.send(ctx, http.MethodPost, path, body)
}

func (a api) send(ctx context.Context, method, path string, body object) (gjson.Result, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return gjson.Result{}, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.url+path, &payload)
	if err != nil {
		return gjson.Result{}, err
	}
	request.SetBasicAuth("opencode", a.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return gjson.Result{}, cmp.Or(context.Cause(ctx), fmt.Errorf("OpenCode stopped answering: %w", err))
	}
	defer response.Body.Close()
	data, err := textfile.ReadAll(response.Body, "OpenCode's reply", maxReplyBytes)
	if err != nil {
		return gjson.Result{}, cmp.Or(context.Cause(ctx), err)
	}
	if response.StatusCode >= http.StatusBadRequest {
		return gjson.Result{}, &RefusedError{response.StatusCode, describeError(gjson.ParseBytes(data))}
	}
	return gjson.ParseBytes(data), nil
}

// describeError reads an error as either host spells it.
func describeError(failure gjson.Result) string {
	var parts []string
	for _, field := range []string{"data.path", "data.message", "message"} {
		if text := failure.Get(field).Str; text != "" {
			parts = append(parts, text)
		}
	}
	for _, issue := range failure.Get("data.issues").Array() {
		parts = append(parts, issue.Get("message").Str+" at "+strings.Join(texts(issue.Get("path")), "."))
	}
	return cmp.Or(strings.Join(parts, ": "), failure.Get("name").Str, failure.Raw, "no reason given")
}

func texts(list gjson.Result) (items []string) {
	for _, item := range list.Array() {
		items = append(items, item.String())
	}
	return items
}

// each converts the items of a JSON list.
func each[T any](list gjson.Result, convert func(gjson.Result) T) (items []T) {
	for _, item := range list.Array() {
		items = append(items, convert(item))
	}
	return items
}
