package dispatch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

const mostInBatch = 100

// IsBatch reports whether a message is a list of messages.
func IsBatch(message []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(message), []byte("[")) }

// SplitBatch gives a batch's messages, or says why it is refused. With no revision known, 2025-03-26 holds.
func SplitBatch(batch []byte, revision string) (members []json.RawMessage, err error) {
	switch {
	case revision != "" && revision != mcp.ProtocolVersion20250326:
		return nil, fmt.Errorf("protocol %.20s has no batches; send each message alone", revision)
	case checkValues(batch) != nil || json.Unmarshal(batch, &members) != nil || len(members) == 0 || len(members) > mostInBatch:
		return nil, fmt.Errorf("a batch must be a JSON list of 1 to %d messages", mostInBatch)
	}
	for _, member := range members {
		method := mcp.MCPMethod(gjson.GetBytes(member, "method").Str)
		if member[0] != '{' || method == mcp.MethodInitialize || method == mcp.MethodSubscriptionsListen {
			return nil, fmt.Errorf("a batch holds only objects, and neither %s nor %s", mcp.MethodInitialize, mcp.MethodSubscriptionsListen)
		}
	}
	return members, nil
}

// ForRevision takes the null id out of an error, where the revision's schema refuses one.
func ForRevision(message []byte, revision string) []byte {
	const start = `{"jsonrpc":"2.0",`
	if rest, isNull := bytes.CutPrefix(message, []byte(start+`"id":null,`)); isNull && revision >= mcp.ProtocolVersion20251125 {
		return slices.Concat([]byte(start), rest)
	}
	return message
}

// revisionOf is the one that a message settles on, or "".
func revisionOf(message []byte) string {
	if gjson.GetBytes(message, "method").Str == string(mcp.MethodInitialize) {
		return mcp.NegotiateLegacyVersion(gjson.GetBytes(message, "params.protocolVersion").Str)
	}
	return gjson.GetBytes(message, "params._meta."+gjson.Escape(mcp.MetaKeyProtocolVersion)).Str
}
