package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/pantheon/pantheon/internal/text/textfile"
)

// events is HTTP+SSE: answers come on one stream, whose first event says where to post.
type events struct {
	io.Closer
	lines    *bufio.Scanner
	client   *http.Client
	headers  http.Header
	endpoint string
}

func dialEvents(ctx context.Context, client *http.Client, target *url.URL, headers http.Header) (connection, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = headers.Clone()
	request.Header.Set("Accept", "text/event-stream")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	e := &events{Closer: response.Body, lines: eventLines(response.Body), client: client, headers: headers}
	if e.endpoint, err = e.readEndpoint(response); err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return e, nil
}

func eventLines(stream io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessage)
	return lines
}

func (e *events) readEndpoint(response *http.Response) (string, error) {
	if response.StatusCode != http.StatusOK {
		return "", refusal(response)
	}
	path, err := nextEvent(e.lines, "endpoint")
	if err != nil {
		return "", fmt.Errorf("it does not speak SSE (%w); a Streamable HTTP server needs no bridge", err)
	}
	endpoint, err := response.Request.URL.Parse(string(path))
	if err != nil || !sameOrigin(endpoint, response.Request.URL) {
		return "", errors.New("it wants messages posted to another address, which is not given the headers")
	}
	return endpoint.String(), nil
}

func refusal(response *http.Response) error {
	if response.StatusCode == http.StatusUnauthorized {
		return errors.New("it wants a valid token (401); the bridge sends headers and cannot log in")
	}
	return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// nextEvent returns the data of the next event of a kind.
func nextEvent(lines *bufio.Scanner, wanted string) ([]byte, error) {
	kind, data := "", []byte(nil)
	for lines.Scan() {
		field, value, _ := strings.Cut(lines.Text(), ":")
		switch value = strings.TrimPrefix(value, " "); {
		case len(lines.Bytes()) == 0 && data != nil && cmp.Or(kind, "message") == wanted:
			return data[:len(data)-1], nil
		case len(lines.Bytes()) == 0:
			kind, data = "", nil
		case field == "event":
			kind = value
		case field == "data":
			if data = append(append(data, value...), '\n'); len(data) > maxMessage {
				return nil, bufio.ErrTooLong
			}
		}
	}
	return nil, cmp.Or(lines.Err(), io.EOF)
}

// EachMessage visits the JSON objects in a response, which is one of them or a stream of server-sent events.
func EachMessage(response *http.Response, visit func(message []byte)) error {
	visitObject := func(data []byte) {
		if data = bytes.TrimSpace(data); bytes.HasPrefix(data, []byte("{")) && json.Valid(data) {
			visit(data)
		}
	}
	if !strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream") {
		data, err := textfile.ReadAll(response.Body, "its answer", maxMessage)
		visitObject(data)
		return err
	}
	for lines := eventLines(response.Body); ; {
		data, err := nextEvent(lines, "message")
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visitObject(data)
	}
}

func (e *events) receive(context.Context) ([]byte, error) { return nextEvent(e.lines, "message") }

func (e *events) send(ctx context.Context, message []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.endpoint, bytes.NewReader(message))
	if err != nil {
		return err
	}
	request.Header = e.headers.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return refusal(response)
	}
	_, err = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection is used again
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
