package vision

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/mcp/tooltest"
)

const (
	openCodeKey = "opencode-key-for-tests"
	otherKey    = "other-key-for-tests"
	ownGateway  = "PANTHEON_VISION_BASE_URL=http://gateway.test/v1/"
)

type seenRequest struct {
	url    string
	header http.Header
	body   gjson.Result
}

// standIn is a gateway on loopback. Every request goes to it, whatever its URL.
type standIn struct {
	*tooltest.Client
	address *url.URL
	seen    []seenRequest
}

func (s *standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	s.seen = append(s.seen, seenRequest{r.URL.String(), r.Header, gjson.ParseBytes(body)})
	local := r.Clone(r.Context())
	local.URL.Scheme, local.URL.Host, local.Body = s.address.Scheme, s.address.Host, io.NopCloser(bytes.NewReader(body))
	return http.DefaultTransport.RoundTrip(local)
}

// start gives a project with shot.png in it, and no tesseract unless vars set PATH.
func start(t *testing.T, handle http.HandlerFunc, vars ...string) *standIn {
	t.Helper()
	listener := httptest.NewServer(handle)
	t.Cleanup(listener.Close)
	s := &standIn{}
	s.address, _ = url.Parse(listener.URL)
	s.Client = tooltest.New(t, server{transport: s}.declare(), append([]string{"PATH="}, vars...)...)
	s.Session = "ses_1"
	write(t, filepath.Join(s.Base.Env.Dir, "shot.png"), encoded(t, "png", blank()))
	return s
}

func (s *standIn) look(name, path string) string {
	return s.OK(name, map[string]string{"path": path}).Text
}

func replies(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func says(content string) http.HandlerFunc {
	return replies(http.StatusOK, fmt.Sprintf(`{"choices":[{"message":{"content":%q}}]}`, content))
}

func blank() *image.Gray { return image.NewGray(image.Rect(0, 0, 30, 20)) }

func encoded(t testing.TB, format string, img image.Image) []byte {
	t.Helper()
	var out bytes.Buffer
	var err error
	switch format {
	case "png":
		err = png.Encode(&out, img)
	case "jpeg":
		err = jpeg.Encode(&out, img, nil)
	case "gif":
		err = gif.Encode(&out, img, nil)
	case "webp": // the header of a lossless 30x20 image
		out.WriteString("RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00\x2f\x1d\xc0\x04\x00\x00")
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func write(t *testing.T, file string, data []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func TestZenGetsTheKeyTheSessionAndTheBareModelName(t *testing.T) {
	s := start(t, says("A cat. "+openCodeKey), "OPENCODE_API_KEY="+openCodeKey, "PANTHEON_VISION_MODEL=opencode/big-eye")
	got := s.OK("vision_describe", `{"path":"shot.png","prompt":"Is `+openCodeKey+` shown?"}`)
	if got.Text != "A cat. [redacted]" || got.Get("result").Str != got.Text {
		t.Errorf("got %+v", got)
	}
	r := s.seen[0]
	if r.url != zenEndpoint || r.header.Get("Authorization") != "Bearer "+openCodeKey || r.header.Get("x-opencode-session") != "ses_1" {
		t.Errorf("sent %s with %v", r.url, r.header)
	}
	want := `{"model":"big-eye","messages":[{"role":"user","content":[{"type":"text","text":"Is [redacted] shown?"},` +
		`{"type":"image_url","image_url":{"url":"data:image/png;base64,` + base64.StdEncoding.EncodeToString(encoded(t, "png", blank())) + `"}}]}]}`
	if r.body.Raw != want {
		t.Errorf("sent %s", r.body.Raw)
	}
}

func TestZenIsNotAskedWithoutASession(t *testing.T) {
	s := start(t, says("A cat."), "OPENCODE_API_KEY="+openCodeKey)
	s.Session = ""
	if got := s.look("vision_ocr", "shot.png"); !strings.HasPrefix(got, "Error: ") || !strings.Contains(got, "30x20") || len(s.seen) > 0 {
		t.Errorf("after %d requests: %s", len(s.seen), got)
	}
	if got := s.OK("vision_ocr", `{"path":"shot.png","session_id":"ses_2"}`).Text; got != "A cat." || s.seen[0].url != goEndpoint {
		t.Errorf("got %q from %s", got, s.seen[0].url)
	}
}

func TestAnotherGatewayGetsNeitherTheOpenCodeKeyNorTheSession(t *testing.T) {
	for key, want := range map[string]string{otherKey: "Bearer " + otherKey, "": ""} {
		s := start(t, says("A cat."), ownGateway, "OPENCODE_API_KEY="+openCodeKey, "PANTHEON_VISION_API_KEY="+key, "PANTHEON_VISION_MODEL=openai/gpt-4o")
		s.look("vision_describe", "shot.png")
		r := s.seen[0]
		if r.url != "http://gateway.test/v1/chat/completions" || r.header.Get("Authorization") != want ||
			r.header.Get("x-opencode-session") != "" || r.body.Get("model").Str != "openai/gpt-4o" {
			t.Errorf("sent %s with %v and %s", r.url, r.header, r.body.Get("model"))
		}
	}
}

func TestAnalyzeReadsBareFencedAndProseAnswers(t *testing.T) {
	for answer, want := range map[string][2]string{
		`{"description":"A sign","ocr":"STOP"}`:                     {"A sign", "STOP"},
		"```json\n{\"description\":\"A sign\",\"ocr\":\"\"}\n```\n": {"A sign", ""},
		"Just a sign.": {"Just a sign.", "(the model gave no separate transcript)"},
	} {
		s := start(t, says(answer), ownGateway)
		got := gjson.Parse(s.look("vision_analyze", "shot.png"))
		if got.Get("description").Str != want[0] || got.Get("ocr").Str != want[1] || got.Get("source").Exists() ||
			got.Get("metadata.dimensions").Raw != `{"width":30,"height":20}` || s.seen[0].body.Get("response_format").Raw != `{"type":"json_object"}` {
			t.Errorf("%q: got %s", answer, got.Raw)
		}
	}
}

func TestAnAnswerInPartsIsJoined(t *testing.T) {
	s := start(t, replies(200, `{"choices":[{"message":{"content":["A ",{"type":"text","text":"cat."}]}}]}`), ownGateway)
	if got := s.look("vision_describe", "shot.png"); got != "A cat." {
		t.Errorf("got %q", got)
	}
}

func TestAFailingGatewayGivesLocalFactsAndTheCause(t *testing.T) {
	for cause, handle := range map[string]http.HandlerFunc{
		`HTTP 401 ("bad [redacted]")`: replies(401, `{"error":{"message":"bad `+otherKey+`"}}`),
		"no access to mimo-v2.5":      replies(403, ""),
		"PANTHEON_VISION_MODEL":       replies(404, ""),
		"HTTP 503":                    replies(503, "<html>"),
		"redirects are not followed":  replies(307, ""),
		"not answer with a chat":      replies(200, "<html>"),
		`finish_reason "length"`:      replies(200, `{"choices":[{"message":{"content":null},"finish_reason":"length"}]}`),
		"larger than the limit":       says(strings.Repeat("x", maxAnswerBytes)),
		"request to gateway.test":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		s := start(t, handle, ownGateway, "PANTHEON_VISION_API_KEY="+otherKey)
		wantAll(t, s.look("vision_describe", "shot.png"), localLabel, "30x20, image/png", cause, "tesseract is not on PATH")
		got := gjson.Parse(s.look("vision_analyze", "shot.png"))
		if got.Get("source").Str != "local" || got.Get("ocr").Str != "" || !strings.Contains(got.Get("cause").Str, cause) || len(s.seen) != 2 {
			t.Errorf("after %d requests: %s", len(s.seen), got.Raw)
		}
	}
}

func TestASilentGatewayTimesOut(t *testing.T) {
	s := start(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}, ownGateway, "PANTHEON_VISION_TIMEOUT=1")
	wantAll(t, s.look("vision_ocr", "shot.png"), localLabel, "did not answer within 1s")
}

func TestWithoutAKeyTesseractReadsTheText(t *testing.T) {
	if _, err := exec.LookPath("tesseract"); err != nil {
		t.Skip("tesseract is not on PATH")
	}
	typeface, _ := opentype.Parse(goregular.TTF)
	face, err := opentype.NewFace(typeface, &opentype.FaceOptions{Size: 40, DPI: 72})
	if err != nil {
		t.Fatal(err)
	}
	page := image.NewGray(image.Rect(0, 0, 460, 100))
	copy(page.Pix, bytes.Repeat([]byte{0xff}, len(page.Pix)))
	(&font.Drawer{Dst: page, Src: image.Black, Face: face, Dot: fixed.P(20, 60)}).DrawString("Invoice 4217 is due")

	s := start(t, says("unused"), "PATH="+os.Getenv("PATH"), "PANTHEON_VISION_API_KEY="+otherKey)
	write(t, filepath.Join(s.Base.Env.Dir, "page.png"), encoded(t, "png", page))
	wantAll(t, s.look("vision_ocr", "page.png"), localLabel, "PANTHEON_OPENCODE_API_KEY", "opencode.db", "\nInvoice 4217 is due")
	if got := gjson.Parse(s.look("vision_analyze", "page.png")); got.Get("ocr").Str != "Invoice 4217 is due" {
		t.Errorf("got %s", got.Raw)
	}
	wantAll(t, s.look("vision_describe", "shot.png"), "found no text")
	if len(s.seen) > 0 {
		t.Errorf("a key meant for another gateway went to %s", s.seen[0].url)
	}
}

func TestTheFormatComesFromTheBytes(t *testing.T) {
	s := start(t, nil)
	for _, format := range []string{"png", "jpeg", "gif", "webp"} {
		data := encoded(t, format, blank())
		file := filepath.Join(s.Base.Env.Dir, "at 10:30 é.txt")
		write(t, file, data)
		for _, path := range []string{
			" at 10:30 é.txt\n", file, (&url.URL{Scheme: "file", Path: file}).String(),
			"data:image/png;base64," + base64.StdEncoding.EncodeToString(data),
		} {
			wantAll(t, s.look("vision_describe", path), fmt.Sprintf("30x20, image/%s, %d bytes", format, len(data)))
		}
	}
}

func TestAURLIsPassedOnAndNeverFetched(t *testing.T) {
	s := start(t, says("A cat."), ownGateway)
	got := gjson.Parse(s.look("vision_analyze", "https://images.test/cat?size=2"))
	if got.Get("metadata").Raw != `{"mime":"image/jpeg","size":null,"width":null,"height":null,"dimensions":null}` ||
		len(s.seen) != 1 || s.seen[0].body.Get("messages.0.content.1.image_url.url").Str != "https://images.test/cat?size=2" {
		t.Errorf("got %s after %+v", got.Raw, s.seen)
	}
}

type confined struct{ tool.Files }

func (confined) Resolve(string) (string, error) { return "", errors.New("outside the approved roots") }

func TestWhatIsNotAnImageIsRefusedBeforeAnyRequest(t *testing.T) {
	s := start(t, says("A cat."), ownGateway)
	write(t, filepath.Join(s.Base.Env.Dir, "notes.png"), []byte("plain text"))
	write(t, filepath.Join(s.Base.Env.Dir, "huge.png"), make([]byte, maxImageBytes+1))
	for path, want := range map[string]string{
		" ": "path is empty", "gone.png": "there is no file", ".": "not a regular file", "notes.png": "is not a PNG",
		"huge.png": "limit of 25.0 MB", "ftp://images.test/a.png": "not supported", "file://elsewhere/a.png": "this machine",
		"https://images.test/a.pdf": ".pdf", "data:text/plain;base64,AAAA": "must hold", "data:image/png;base64,*": "base64",
		"data:image/png;base64,AAAA": "is not a PNG",
	} {
		wantAll(t, s.look("vision_ocr", path), "Error: ", want)
	}
	s.Base.Files = confined{s.Base.Files}
	wantAll(t, s.look("vision_ocr", "shot.png"), "Error: outside the approved roots")
	if len(s.seen) > 0 {
		t.Errorf("sent %+v", s.seen)
	}
}

func TestBareBase64IsToldWhatItLacks(t *testing.T) {
	wantAll(t, start(t, says("unused")).look("vision_ocr", strings.Repeat("iVBO", 2000)), "Error: path has 8000 bytes", "data:image/png;base64,")
}
