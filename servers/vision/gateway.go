package vision

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/text/redact"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	maxAnswerBytes = 4 << 20
	// A shorter key is a placeholder such as "ollama", and may well occur in an answer.
	shortestSecret = 8
)

var errNoSession = errors.New("OpenCode's gateway needs the calling session's id (session_id, starting with \"ses\"), and none came with this call. " +
	"On OpenCode 1, run `pantheon install` to add the plugin that passes it; on other hosts, set PANTHEON_VISION_BASE_URL")

// gateway is an OpenAI-compatible chat completions endpoint.
type gateway struct {
	Setup
	endpoint, key string
	organisation  string
	timeout       time.Duration
}

type question struct {
	image     picture
	prompt    string
	session   string
	wantsJSON bool
}

type chatRequest struct {
	Model          string        `json:"model"`
	Messages       []chatMessage `json:"messages"`
	ResponseFormat *chatPart     `json:"response_format,omitempty"`
}

type chatMessage struct {
	Role    string     `json:"role"`
	Content []chatPart `json:"content"`
}

type chatPart struct {
	Type     string    `json:"type"`
	Text     string    `json:"text,omitempty"`
	ImageURL *imageURL `json:"image_url,omitempty"`
}

type imageURL struct {
	URL string `json:"url"`
}

func (g gateway) isZen() bool { return strings.HasPrefix(g.endpoint, zenPrefix) }

func (g gateway) hideKey(text string) string {
	if len(g.key) < shortestSecret {
		return text
	}
	return strings.ReplaceAll(text, g.key, redact.Mark)
}

func (g gateway) ask(ctx context.Context, transport http.RoundTripper, q question) (string, error) {
	if g.isZen() && !strings.HasPrefix(q.session, "ses") {
		return "", errNoSession
	}
	ctx, cancel := context.WithTimeout(ctx, g.timeout)
	defer cancel()
	request, err := g.request(ctx, q)
	if err != nil {
		return "", g.unreachable(err)
	}
	// A redirect would carry the image, and perhaps the key, to a place that nobody chose.
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return "", g.unreachable(err)
	}
	defer response.Body.Close()
	body, err := textfile.ReadAll(response.Body, "its answer", maxAnswerBytes)
	if err != nil {
		return "", g.unreachable(err)
	}
	if response.StatusCode != http.StatusOK {
		return "", g.refusal(response.StatusCode, body)
	}
	return g.answerIn(body)
}

func (g gateway) request(ctx context.Context, q question) (*http.Request, error) {
	chat := chatRequest{Model: g.Model, Messages: []chatMessage{{Role: "user", Content: []chatPart{
		{Type: "text", Text: g.hideKey(q.prompt)},
		{Type: "image_url", ImageURL: &imageURL{q.image.urlStart()}},
	}}}}
	if q.wantsJSON {
		chat.ResponseFormat = &chatPart{Type: "json_object"}
	}
	body, err := json.Marshal(chat)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.endpoint, nil)
	if err != nil {
		return nil, err
	}
	// The image's data goes in at the end of its URL, which is the last string of the messages.
	at := bytes.LastIndex(body, []byte(`"}}]}]`))
	request.GetBody = func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(bytes.NewReader(body[:at]), &base64Reader{data: q.image.data}, bytes.NewReader(body[at:]))), nil
	}
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(body) + base64.StdEncoding.EncodedLen(len(q.image.data)))
	request.Header.Set("Content-Type", "application/json")
	if g.key != "" {
		request.Header.Set("Authorization", "Bearer "+g.key)
	}
	if g.isZen() {
		request.Header.Set("X-Opencode-Session", q.session)
	}
	if g.organisation != "" {
		request.Header.Set("X-Opencode-Org-Id", g.organisation)
	}
	return request, nil
}

func (g gateway) unreachable(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer within %s; try again, or raise PANTHEON_VISION_TIMEOUT", g.Gateway, g.timeout)
	}
	return fmt.Errorf("the request to %s failed: %s", g.Gateway, g.hideKey(redact.WithoutURL(err).Error()))
}

func (g gateway) refusal(status int, body []byte) error {
	advice := "try again later"
	switch {
	case status == http.StatusUnauthorized && g.key == "":
		advice = "set PANTHEON_VISION_API_KEY"
	case status == http.StatusUnauthorized:
		advice = "it did not accept the key; check or renew it (`pantheon doctor` says where it comes from)"
	case status == http.StatusForbidden:
		advice = "this key has no access to " + g.Model + " (free-tier models are refused); set PANTHEON_VISION_MODEL to one that it may use"
	case status == http.StatusBadRequest && g.isZen():
		advice = "it did not accept the session or the image"
	case status < http.StatusBadRequest:
		advice = "redirects are not followed; set PANTHEON_VISION_BASE_URL to the final address"
	case status < http.StatusInternalServerError && status != http.StatusTooManyRequests:
		advice = "check PANTHEON_VISION_BASE_URL, and that PANTHEON_VISION_MODEL (" + g.Model + ") names a model that takes images"
	}
	said := cmp.Or(gjson.GetBytes(body, "error.message").Str, gjson.GetBytes(body, "error").Str)
	if said != "" {
		said = fmt.Sprintf(" (%.200q)", redact.Clean(g.hideKey(said)))
	}
	return fmt.Errorf("%s answered HTTP %d%s: %s", g.Gateway, status, said, advice)
}

func (g gateway) answerIn(body []byte) (string, error) {
	choice := gjson.GetBytes(body, "choices.0")
	if !gjson.ValidBytes(body) || !choice.Exists() {
		return "", fmt.Errorf("%s did not answer with a chat completion; check PANTHEON_VISION_BASE_URL", g.Gateway)
	}
	var answer strings.Builder
	for _, part := range choice.Get("message.content").Array() {
		answer.WriteString(cmp.Or(part.Str, part.Get("text").Str))
	}
	if strings.TrimSpace(answer.String()) == "" {
		return "", fmt.Errorf("%s gave an empty answer (finish_reason %.40q)", g.Gateway, g.hideKey(choice.Get("finish_reason").String()))
	}
	return g.hideKey(strings.TrimSpace(answer.String())), nil
}
