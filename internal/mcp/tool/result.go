package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Result is a tool's answer. OpenCode 1 shows a model the text and OpenCode 2
// the structured value, so both say the same and neither is ever empty. Values
// are encoded once, here, so that no integer passes through a float.
type Result struct {
	Text       string
	Structured json.RawMessage // an object; nil in a failure
	Note       string          // a second text block
	IsError    bool
	Refused    bool    // for the audit log: nothing was done, whatever IsError says
	Cost       float64 // in US dollars, for the audit log
}

// Object answers with a value that encodes as a JSON object.
func Object(value any) Result {
	encoded, err := encode(value)
	if err != nil {
		return Failure("cannot encode the result: " + err.Error())
	}
	return Result{Text: string(encoded), Structured: encoded}
}

// List answers with an array, which is [] for nil.
func List[T any](items []T) Result {
	if items == nil {
		items = []T{}
	}
	return wrapped(items)
}

// Text answers with a string.
func Text(text string) Result {
	result := wrapped(text)
	result.Text = cmp.Or(text, `""`)
	return result
}

// Null answers that there is nothing.
func Null() Result { return wrapped(nil) }

// Failure is a failed call. A handler gets the same by returning an error.
func Failure(text string) Result {
	return Result{Text: cmp.Or(text, "the call failed"), IsError: true}
}

// WithNote adds a remark for the model: a second text block, and the structured member "note".
func (r Result) WithNote(note string) Result {
	r.Note = note
	if note != "" && r.Structured != nil {
		r.Structured, _ = sjson.SetBytes(r.Structured, "note", note) // fails only on a bad path
	}
	return r
}

// AsRefusal marks an answer which says that the call was not allowed.
func (r Result) AsRefusal() Result {
	r.Refused = true
	return r
}

func wrapped(value any) Result {
	result := Object(value)
	if !result.IsError {
		result.Structured = slices.Concat([]byte(`{"result":`), result.Structured, []byte("}"))
	}
	return result
}

func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// MaxAnswerBytes leaves room under the 50 kB at which the hosts cut a result, for a note and for a host that indents it.
const MaxAnswerBytes = 40_000

// Fits reports whether a call may be answered with this. Only an entry that install wrote has a limit.
func (c *Call) Fits(r Result) bool {
	return c.Options.Memory == "" || max(len(r.Text), len(r.Structured)) <= MaxAnswerBytes
}

// ReportsError tells a structured result that has an "error" in place of an answer.
func ReportsError(structured json.RawMessage) bool {
	return gjson.GetBytes(structured, "error").Type != gjson.Null || gjson.GetBytes(structured, "result.0.error").Exists()
}
