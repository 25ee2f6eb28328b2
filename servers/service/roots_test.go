package service

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/mcpclient"
	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
	"github.com/pantheon/pantheon/internal/store/servicestate"
	"github.com/pantheon/pantheon/internal/sys/paths"
)

const outside = "outside the approved roots"

func look(c *client, path string) string {
	return c.call("vision_analyze", fmt.Sprintf(`{"path":%q}`, path))
}

func TestFilesAreReachableOnlyInsideApprovedRoots(t *testing.T) {
	t.Parallel()
	f := startIn(t, sampleProject(t).With("PATH="))
	elsewhere := f.project + "-other"
	write(t, filepath.Join(elsewhere, "shot.png"), sampleImage(t))
	if os.Symlink(elsewhere, filepath.Join(f.project, "link")) != nil {
		t.Skip("cannot make links")
	}
	c := f.as(servicestate.Grant{Client: "a", Scope: tool.Admin, Roots: []string{"project"}})
	for path, want := range map[string]string{
		"shot.png": `"width":30`, "project:shot.png": `"width":30`, filepath.Join(f.project, "shot.png"): `"width":30`,
		"none.png": "no file project:none.png", "../project-other/shot.png": outside, "project:../project-other/shot.png": outside,
		"link/shot.png": outside, "link/none.png": outside, "file://" + filepath.ToSlash(elsewhere) + "/shot.png": outside, "~/shot.png": outside,
	} {
		wantAll(t, look(c, path), want)
	}
	wantAll(t, look(c.with(RootHeader, "home"), "shot.png"), `no approved root is named "home"`)
	wantAll(t, look(c.with(RootHeader, "project:link"), "shot.png"), outside)
	wantAll(t, c.call("code_index", `{"path":"link"}`), outside)
	wantAll(t, look(f.local("/mcp"), f.State.Path(servicestate.SecretFile)), "service's own folder")

	must(t, os.Symlink(elsewhere, filepath.Join(f.project, ".pantheon", "persistence")))
	wantAll(t, c.call("goal_create", `{"title":"x","session_id":"ses_1"}`), outside)

	rootless := f.as(servicestate.Grant{Client: "b", Scope: tool.Admin})
	wantAll(t, look(rootless, filepath.Join(f.project, "shot.png")), outside, "Your roots: none", "pantheon service root add", "--root")
	wantAll(t, rootless.call("code_query", `{"query":"Checkout"}`), "pantheon service root add")
	wantAll(t, rootless.call("execute_code_script", `{"script_name":"hello.sh"}`), "] ~", "pantheon service root add")
	if got := rootless.request("resources/read", `{"uri":"pantheon://deepwork/cart"}`).Raw; strings.Contains(got, "Count the items") {
		t.Errorf("read a plan without a root: %s", got)
	}
}

func TestAChangeOfRootsHoldsFromTheNextCall(t *testing.T) {
	t.Parallel()
	f := startIn(t, sampleProject(t).With("PATH="))
	f.fullToolset()
	c, shot := f.as(servicestate.Grant{Client: "a", Scope: tool.Operator, Roots: []string{"project"}}), filepath.Join(f.project, "shot.png")
	wantAll(t, look(c, shot), `"width":30`)
	f.edit(func(a *servicestate.Access) error { return a.RemoveRoot("project") })
	wantAll(t, look(f.local("/mcp"), shot), outside)
	exports := t.TempDir()
	f.edit(func(a *servicestate.Access) error {
		a.Output = exports
		return a.AddRoot(servicestate.Root{Name: "project", Dir: f.project})
	})
	wantAll(t, look(f.local("/mcp"), shot), `"width":30`)
	wantAll(t, look(c, shot), outside) // the new root of that name was never given to it
	c.call("memory_store", `{"value":"x"}`)
	if got := c.call("memory_export", `{"filename":"all.md"}`); !strings.Contains(got, "output:all.md") || !paths.Exists(filepath.Join(exports, "all.md")) {
		t.Errorf("exported to %s", got)
	}
}

func TestEachSessionWorksInTheProjectThatItsClientNames(t *testing.T) {
	t.Parallel()
	f := startIn(t, sampleProject(t))
	home, _ := f.Env.Home()
	write(t, filepath.Join(home, "my app", ".git", "HEAD"), "")
	write(t, filepath.Join(home, "my app", "src", "app.go"), "package app\n\nfunc Checkout() {}\n")
	for dir, want := range map[string]string{f.project: "shop.go", filepath.Join(home, "my app", "src"): "src/app.go", t.TempDir(): "name it in the " + RootHeader} {
		c, err := mcpclient.Connect(t.Context(), mcpclient.Target{
			URL: f.URL + "/mcp/memory", Env: paths.Env{Dir: dir}, Headers: map[string]string{"Authorization": "Bearer " + f.local("").bearer()},
		}, waitLimit)
		must(t, err)
		result, err := c.Call(t.Context(), "code_query", json.RawMessage(`{"query":"Checkout"}`))
		must(t, err)
		wantAll(t, result.Text(), want)
		c.Close()
	}
}

func TestAServerGetsWhatItsStdioEntryGaveIt(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	f := startIn(t, tooltest.Env(t).With("DATA="+data))
	write(t, f.State.Path(servicestate.ServersFile), `{"version":1,"servers":{"memory":{"environment":[{"name":"PANTHEON_HOME","value":"{env:DATA}"}]}}}`)
	wantAll(t, f.local("/mcp").call("memory_store", `{"value":"x"}`), "stored")
	if !paths.IsDir(filepath.Join(data, "memory")) {
		t.Error("the memory went to the usual folder")
	}
}

func TestCheckpointsAndGoalsStayInATokensRoots(t *testing.T) {
	t.Parallel()
	for _, named := range []bool{false, true} {
		f := start(t)
		data, _ := f.Env.Data()
		if named {
			write(t, f.State.Path(servicestate.ServersFile), fmt.Sprintf(`{"version":1,"servers":{"persistence":{"options":{"project_db":%q}}}}`, filepath.Join(data, "all.db")))
		} else {
			write(t, filepath.Join(data, ".pantheon", "persistence", "project.db"), "")
		}
		f.edit(func(a *servicestate.Access) error {
			return a.AddRoot(servicestate.Root{Name: "blog", Dir: t.TempDir()})
		})
		token := func(name, root string) *client {
			return f.as(servicestate.Grant{Client: name, Scope: tool.Operator, Roots: []string{root}})
		}
		save := func(c *client, text string) {
			c.call("goal_create", `{"session_id":"ses_a","title":"`+text+`"}`)
			for _, scope := range []string{"project", "global"} {
				c.call("context_save", `{"session_id":"ses_a","slug":"s","key":"k","scope":"`+scope+`","content":"`+text+`"}`)
			}
		}
		owner := f.local("/mcp").with(RootHeader, "project")
		save(owner, "OWNERS")
		save(token("ana", "project"), "ANAS")
		for c, want := range map[*client]string{owner: "OWNERS", token("me", "home"): "OWNERS", token("colleague", "project"): "ANAS", token("bob", "blog"): ""} {
			for _, got := range []string{
				c.call("goal_get", `{"session_id":"ses_a"}`), c.call("context_get", `{"session_id":"ses_a","slug":"s","key":"k"}`),
				c.call("context_get", `{"session_id":"ses_a","slug":"s","key":"k","scope":"global"}`),
			} {
				if strings.Contains(got, "OWNERS") != (want == "OWNERS") || strings.Contains(got, "ANAS") != (want == "ANAS") {
					t.Errorf("with --project-db %v: got %s, want %q", named, got, want)
				}
			}
		}
	}
}

func TestATokenCanBeKeptToItsRootsMemories(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.edit(func(a *servicestate.Access) error {
		return a.AddRoot(servicestate.Root{Name: "blog", Dir: t.TempDir()})
	})
	f.local("/mcp").with(RootHeader, "project").call("memory_store", `{"value":"fact of the shop"}`)
	f.local("/mcp").with(RootHeader, "blog").call("memory_store", `{"value":"fact of the blog"}`)
	for want, grant := range map[string]servicestate.Grant{
		"shop blog": {Client: "all", Roots: []string{"blog"}},
		"blog":      {Client: "kept", Roots: []string{"blog"}, RootMemories: true},
		"":          {Client: "rootless", RootMemories: true},
	} {
		grant.Scope = tool.Read
		got := f.as(grant).call("memory_search", `{"query":"fact"}`)
		for _, word := range []string{"shop", "blog"} {
			if strings.Contains(got, "of the "+word) != strings.Contains(want, word) {
				t.Errorf("%s got %s, want %q", grant.Client, got, want)
			}
		}
	}
	// An older release drops the member that it does not know when it edits the file.
	c := f.as(servicestate.Grant{Client: "edited", Scope: tool.Read, Roots: []string{"blog"}, RootMemories: true})
	text, err := os.ReadFile(f.State.Path("access.json"))
	must(t, err)
	write(t, f.State.Path("access.json"), strings.ReplaceAll(string(text), `"root_memories": true,`, ""))
	if got := c.call("memory_search", `{"query":"fact"}`); strings.Contains(got, "of the shop") || !strings.Contains(got, "of the blog") {
		t.Errorf("after such an edit: %s", got)
	}
}

func TestASessionDoesNotPassToTheNextTokenOfAName(t *testing.T) {
	t.Parallel()
	f, grant := start(t), servicestate.Grant{Client: "ci", Scope: tool.Read}
	session := f.as(grant).inSession().header.Get("Mcp-Session-Id")
	f.edit(func(a *servicestate.Access) error { return a.RevokeToken("ci") })
	wantAll(t, f.as(grant).with("Mcp-Session-Id", session).post(ping).body, "initialize again")
}
