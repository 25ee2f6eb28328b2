package dispatch

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

const (
	// Decoding takes some hundred bytes for each value, however short it is.
	mostValues = 100_000
	// Matching a template takes time and memory by the square of the URI's length.
	longestURI = 2048
)

// refuseCostly stops a request that is within the size limit, and still too dear to read.
func refuseCostly(_ context.Context, _, message any) error {
	request, _ := message.(json.RawMessage)
	if separators(request) > mostValues {
		return fmt.Errorf("the request has more than %d JSON values; send less in one call", mostValues)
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
