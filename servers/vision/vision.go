// Package vision is the pantheon-vision server: it asks a gateway about an
// image, and when that cannot be done, gives only what can be read locally.
package vision

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

const (
	describePrompt = "Describe this image faithfully: what it shows, any text, the layout and the main objects. " +
		"Where you cannot be sure of something, say so instead of guessing."
	ocrPrompt = "Transcribe all text in this image exactly, keeping its line breaks, and add nothing. " +
		"If it holds no text, say that."
	analyzePrompt = `Answer with one JSON object that has two strings: "description", a faithful account of this image ` +
		`that admits doubt, and "ocr", an exact transcript of its text with line breaks kept ("" if it has none).`
)

type imageArgs struct {
	Path      string `json:"path" required:"true" desc:"A PNG, JPEG, GIF or WebP image: a file path, a file: or data: URI, or an http(s) URL."`
	SessionID string `json:"session_id" desc:"Filled in by the host. Leave it out."`
}

type describeArgs struct {
	imageArgs
	Prompt string `json:"prompt" desc:"What to ask about the image, in place of a general description."`
}

// Server declares the three vision tools.
func Server() tool.Server { return server{transport: http.DefaultTransport}.declare() }

// fileBytesInFlight bounds the images in memory that came by their path, which no limit on requests does.
const fileBytesInFlight = maxImageBytes + 8<<20

type server struct {
	transport http.RoundTripper
	room      *semaphore.Weighted
}

func (s server) declare() tool.Server {
	s.room = semaphore.NewWeighted(fileBytesInFlight)
	spec := func(name, description string) tool.Spec {
		// Operator, because a call spends the owner's credit.
		return tool.Spec{Name: name, Description: description, Scope: tool.Operator, Hints: tool.Hints{ReadOnly: true, OpenWorld: true}}
	}
	return tool.Server{
		Name:            "vision",
		Title:           "pantheon-vision",
		MaxRequestBytes: base64.StdEncoding.EncodedLen(maxImageBytes) + tool.DefaultMaxRequestBytes,
		Tools: []tool.Tool{
			tool.New(spec("vision_describe", "Describe an image, or answer a question about it. Use it only when your own model cannot see the image."),
				func(ctx context.Context, call *tool.Call, args describeArgs) (tool.Result, error) {
					return s.look(ctx, call, args.Path, question{prompt: cmp.Or(strings.TrimSpace(args.Prompt), describePrompt)}), nil
				}),
			tool.New(spec("vision_ocr", "Transcribe the text in an image. Use it only when your own model cannot see the image."),
				func(ctx context.Context, call *tool.Call, args imageArgs) (tool.Result, error) {
					return s.look(ctx, call, args.Path, question{prompt: ocrPrompt}), nil
				}),
			tool.New(spec("vision_analyze", "Get an image's format, size, description and text as JSON. Use it only when your own model cannot see the image."),
				func(ctx context.Context, call *tool.Call, args imageArgs) (tool.Result, error) {
					return s.look(ctx, call, args.Path, question{prompt: analyzePrompt, wantsJSON: true}), nil
				}),
		},
	}
}

// look answers with a string in every case; a failure starts with "Error: ".
func (s server) look(ctx context.Context, call *tool.Call, path string, q question) tool.Result {
	var taken int64
	defer func() { s.room.Release(taken) }()
	img, err := loadImage(call.Files, path, func(size int64) error {
		err := s.room.Acquire(ctx, size)
		if err == nil {
			taken = size
		}
		return err
	})
	if err != nil {
		return tool.Text("Error: " + err.Error())
	}
	q.image, q.session = img, call.SessionID
	var answer string
	gateway, err := findGateway(call.Env)
	if err == nil {
		answer, err = gateway.ask(ctx, s.transport, q)
	}
	switch {
	case err == nil && q.wantsJSON:
		return readAnalysis(img, answer).result()
	case err == nil:
		return tool.Text(answer)
	}
	facts := readLocally(ctx, call.Env, img, err)
	switch {
	case errors.Is(err, errNoSession):
		return tool.Text("Error: " + err.Error() + "\n\n" + facts.text())
	case q.wantsJSON:
		return facts.analysis().result()
	}
	return tool.Text(facts.text())
}

type analysis struct {
	Metadata    metadata `json:"metadata"`
	Description string   `json:"description"`
	OCR         string   `json:"ocr"`
	Source      string   `json:"source,omitempty"` // "local" when no model saw the image
	Cause       string   `json:"cause,omitempty"`
}

func (a analysis) result() tool.Result { return tool.Text(tool.Object(a).Text) }

// readAnalysis takes bare or fenced JSON, and keeps any other answer as the description.
func readAnalysis(img picture, answer string) analysis {
	body := strings.TrimSpace(answer)
	if fenced, ok := strings.CutPrefix(body, "```"); ok {
		body = strings.TrimLeft(strings.TrimSuffix(fenced, "```"), "jsonJSON")
	}
	var parsed struct {
		Description *string `json:"description"`
		OCR         *string `json:"ocr"`
	}
	result := analysis{Metadata: img.metadata, Description: answer, OCR: "(the model gave no separate transcript)"}
	if json.Unmarshal([]byte(body), &parsed) == nil && parsed.Description != nil {
		result.Description = *parsed.Description
		result.OCR = *cmp.Or(parsed.OCR, &result.OCR)
	}
	return result
}
