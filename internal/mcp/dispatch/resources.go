package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/pantheon/pantheon/internal/mcp/tool"
)

const plainText = "text/plain"

func (e Endpoint) addResources(protocol *server.MCPServer, hooks *server.Hooks) {
	for _, s := range e.Servers {
		for _, r := range s.Resources {
			if strings.Contains(r.URI, "{") {
				protocol.AddResourceTemplate(mcp.NewResourceTemplate(r.URI, r.Name,
					mcp.WithTemplateDescription(r.Description), mcp.WithTemplateMIMEType(plainText)), e.reader(s, r))
			} else {
				protocol.AddResource(mcp.Resource{URI: r.URI, Name: r.Name, Description: r.Description, MIMEType: plainText}, e.reader(s, r))
			}
		}
	}
	hooks.AddBeforeReadResource(func(_ context.Context, _ any, request *mcp.ReadResourceRequest) {
		request.Params.URI = escaped(request.Params.URI)
	})
	hooks.AddAfterListResources(func(ctx context.Context, _ any, _ *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
		readable := e.readable(ctx)
		result.Resources = slices.DeleteFunc(result.Resources, func(r mcp.Resource) bool { return !readable[r.URI] })
	})
	hooks.AddAfterListResourceTemplates(func(ctx context.Context, _ any, _ *mcp.ListResourceTemplatesRequest, result *mcp.ListResourceTemplatesResult) {
		readable := e.readable(ctx)
		result.ResourceTemplates = slices.DeleteFunc(result.ResourceTemplates, func(t mcp.ResourceTemplate) bool { return !readable[t.URITemplate.Raw()] })
	})
}

func (e Endpoint) readable(ctx context.Context) map[string]bool {
	uris := map[string]bool{}
	for _, s := range e.Servers {
		call := e.NewCall(ctx, s)
		for _, r := range s.Resources {
			uris[r.URI] = call.Caller.MayRead(s, r, call.Options.Toolset)
		}
	}
	return uris
}

func (e Endpoint) reader(s tool.Server, r tool.Resource) func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	return func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		call, modern := e.NewCall(ctx, s), mcp.IsModernProtocol(server.RequestProtocolVersion(ctx))
		if !call.Caller.MayRead(s, r, call.Options.Toolset) {
			return nil, server.NewHandlerError(notFound{"unknown or forbidden resource " + request.Params.URI, request.Params.URI, modern})
		}
		values := map[string]string{}
		for name, value := range request.Params.Arguments {
			// The template library splits a value at commas.
			parts, _ := value.([]string)
			values[name] = strings.Join(parts, ",")
		}
		text, err := r.Read(ctx, call, values)
		switch none, isNone := errors.AsType[tool.NoResource](err); {
		case isNone && modern:
			return nil, server.NewHandlerError(notFound{none.Error(), request.Params.URI, modern})
		case isNone:
			text = none.Error()
		case err != nil:
			return nil, err
		}
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: request.Params.URI, MIMEType: plainText, Text: cmp.Or(text, "(empty)")}}, nil
	}
}

// notFound is a resource that does not exist, or that the caller may not know of.
type notFound struct {
	message, uri string
	modern       bool
}

func (n notFound) Error() string { return n.message }

func (n notFound) JSONRPCError() mcp.JSONRPCError {
	if n.modern {
		return mcp.NewJSONRPCError(mcp.RequestId{}, mcp.INVALID_PARAMS, n.message, map[string]string{"uri": n.uri})
	}
	return mcp.NewJSONRPCError(mcp.RequestId{}, mcp.RESOURCE_NOT_FOUND, n.message, nil)
}

// escaped percent-encodes what models leave raw, such as spaces and accents, which no template would match.
func escaped(uri string) string {
	scheme, rest, ok := strings.Cut(uri, "://")
	if !ok {
		return uri
	}
	var out strings.Builder
	for i, b := range []byte(rest) {
		plain := 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' || strings.IndexByte("-._~/", b) >= 0
		if plain || b == '%' && i+2 < len(rest) && strings.Trim(rest[i+1:i+3], "0123456789abcdefABCDEF") == "" {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return scheme + "://" + out.String()
}
