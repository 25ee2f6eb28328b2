package memory

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

func TestAnInstalledEntryAnswersWithinTheHostsCut(t *testing.T) {
	c := tooltest.In(t, Server(), tooltest.Env(t), tool.Options{Memory: tool.SharedMemory, Toolset: tool.Full})
	filler := strings.Repeat("déjà \"vu\"\n", 2500)
	text := strings.TrimSpace(filler + "the incident was a full disk\n" + filler)
	for i := range 3 {
		c.OK("memory_store", args{"value": fmt.Sprint(i, text), "session_id": "s"})
	}
	c.OK("memory_store", args{"value": "incident", "metadata": args{"log": strings.Repeat("x", 60000)}})
	c.OK("memory_store", args{"value": "odd", "key": strings.Repeat("k", 60000), "namespace": "odd"})
	fitting := func(name string, arguments args) tooltest.Reply {
		t.Helper()
		reply := c.OK("memory_"+name, arguments)
		if max(len(reply.Text), len(reply.Structured)) > 45000 {
			t.Errorf("%s gives %d bytes", name, len(reply.Text))
		}
		return reply
	}
	found := fitting("search", args{"query": "incident"})
	want(t, found, `result.#(value%"*incident was a full disk*")#|#`, "3")
	wantText(t, found, "memory_recall(id=")
	want(t, fitting("list", args{"namespace": "default"}), "result.#.id", "[4,3,2,1]")
	want(t, fitting("recall", args{"id": 4}), "value", `"incident"`)

	whole := ""
	for offset := "0"; offset != ""; {
		part := fitting("recall", args{"id": 1, "offset": offset})
		whole += part.Get("value").Str
		offset = strings.TrimPrefix(regexp.MustCompile(`offset=\d+`).FindString(part.Get("note").Str), "offset=")
	}
	if whole != "0"+text {
		t.Errorf("the pages have %d bytes of %d", len(whole), len(text)+1)
	}
	fitting("list", nil)
	fitting("stats", nil)
	fitting("recall", args{"context": "incident"})
	wantText(t, fitting("export", nil), "give a filename")
	summary := fitting("compress", args{"session_id": "s"}).Get("summary_id").Int()
	want(t, fitting("expand", args{"entry_id": summary}), "compressed_ids", "[1,2]")

	c.Base.Options.Memory = ""
	if c.OK("memory_recall", args{"id": 1}).Get("value").Str != "0"+text {
		t.Error("a bare server cuts")
	}
}
