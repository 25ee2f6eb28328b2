package memories

import "github.com/pantheon/pantheon/internal/mcp/tool"

// Shared returns the store that all calls of a process use, and that ends with it.
func Shared(call *tool.Call) (*Store, error) {
	path, err := Path(call.Env)
	if err != nil {
		return nil, err
	}
	return tool.Shared(call, "memory:"+path, func() (*Store, error) { return New(call.Env) })
}
