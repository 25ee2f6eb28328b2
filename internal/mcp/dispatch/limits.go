package dispatch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/text/phrase"
)

const (
	// Decoding takes some hundred bytes for each value, however short it is.
	mostValues = 100_000
	// Matching a template takes time and memory by the square of the URI's length.
	longestURI = 2048

	// LargeMessage is the size above which a message must go through Lighten.
	LargeMessage = 64 << 10
)

type argumentsKey struct{}

// Lighten readies a message for the library, which would copy a call's arguments several
// times. It moves large ones to the context, and refuses what is too dear to decode.
func Lighten(ctx context.Context, message []byte) (context.Context, []byte, error) {
	if len(message) <= LargeMessage {
		return ctx, message, nil
	}
	if err := checkValues(message); err != nil {
		return ctx, nil, err
	}
	whole := tool.View(message)
	arguments := whole.Get("params.arguments")
	if whole.Get("method").Str == string(mcp.MethodToolsCall) && arguments.IsObject() && json.Valid(message) {
		start := len(message) - len(whole.Raw) + arguments.Index - whole.Index
		end := start + len(arguments.Raw)
		ctx = context.WithValue(ctx, argumentsKey{}, json.RawMessage(message[start:end]))
		message = slices.Concat(message[:start], []byte("{}"), message[end:])
	}
	if len(message) > tool.DefaultMaxRequestBytes {
		return ctx, nil, fmt.Errorf("only the arguments of a well-formed call may be larger than %s", phrase.Size(tool.DefaultMaxRequestBytes))
	}
	return ctx, message, nil
}

func checkValues(message []byte) error {
	if separators(message) > mostValues {
		return fmt.Errorf("the request has more than %d JSON values; send less in one call", mostValues)
	}
	return nil
}

// refuseCostly stops a request that is within the size limit, and still too dear to read.
func refuseCostly(_ context.Context, _, message any) error {
	request, _ := message.(json.RawMessage)
	if err := checkValues(request); err != nil {
		return err
	}
	if gjson.GetBytes(request, "method").Str != string(mcp.MethodResourcesRead) {
		return nil
	}
	if uri := gjson.GetBytes(request, "params.uri").Str; len(uri) > longestURI || len(escaped(uri)) > longestURI {
		return fmt.Errorf("the URI is longer than the limit of %d bytes, once percent-encoded; resources/list shows valid ones", longestURI)
	}
	return nil
}

// separators counts the commas and opening brackets outside strings: about one for each value.
func separators(document []byte) (count int) {
	inString := false
	for i := 0; i < len(document); i++ {
		switch b := document[i]; {
		case b == '\\':
			i++
		case b == '"':
			inString = !inString
		case !inString && (b == ',' || b == '[' || b == '{'):
			count++
		}
	}
	return count
}
