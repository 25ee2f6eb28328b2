package hostrun

import (
	"context"
	"net/url"

	"github.com/tidwall/gjson"
)

// ListIn asks for the config, agents, commands or skills of another project, which is much quicker than another start.
func (s *Server) ListIn(ctx context.Context, dir, what string) (gjson.Result, error) {
	if h, isV1 := s.host.(v1); isV1 {
		return h.get(ctx, "/"+what+"?directory="+url.QueryEscape(dir))
	}
	return s.host.(v2).get(ctx, "/api/"+what+"?"+url.Values{"location[directory]": {dir}}.Encode())
}
