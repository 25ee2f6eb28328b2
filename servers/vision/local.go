package vision

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pantheon/pantheon/internal/sys/paths"
)

const (
	localLabel   = "Local facts only: no vision model saw this image, so there is no description."
	ocrTimeout   = 20 * time.Second
	maxOCRPixels = 50_000_000
)

// localFacts is all that can be known of an image without a model.
type localFacts struct {
	image picture
	ocr   string
	noOCR error // why ocr is not known
	cause error // why no model answered
}

func readLocally(ctx context.Context, env paths.Env, img picture, cause error) localFacts {
	ocr, err := runTesseract(ctx, env, img)
	return localFacts{image: img, ocr: ocr, noOCR: err, cause: cause}
}

func (f localFacts) text() string {
	format := f.image.MIME
	if d := f.image.Dimensions; d != nil {
		format = fmt.Sprintf("%dx%d, %s", d.Width, d.Height, format)
	}
	if f.image.Size != nil {
		format += fmt.Sprintf(", %d bytes", *f.image.Size)
	} else {
		format = "unknown; a URL is never fetched"
	}
	lines := []string{localLabel, "Image: " + format}
	if !errors.Is(f.cause, errNoSession) { // that one leads the result
		lines = append(lines, "Cause: "+f.cause.Error()+".")
	}
	// The transcript comes last, so that no text in the image can pass for one of our lines.
	return strings.TrimSpace(strings.Join(append(lines, f.ocrLabel(), f.ocr), "\n"))
}

func (f localFacts) ocrLabel() string {
	switch {
	case f.noOCR != nil:
		return "Local OCR is unavailable: " + f.noOCR.Error() + "."
	case f.ocr == "":
		return "Local OCR (tesseract) found no text."
	}
	return "Text read by local OCR (tesseract), which can misread:"
}

func (f localFacts) analysis() analysis {
	return analysis{
		Metadata: f.image.metadata, Description: localLabel + " " + f.ocrLabel(), OCR: f.ocr,
		Source: "local", Cause: f.cause.Error(),
	}
}

func runTesseract(ctx context.Context, env paths.Env, img picture) (string, error) {
	program, found := findTesseract(env)
	switch d := img.Dimensions; {
	case img.remote != "":
		return "", errors.New("save the image and give its path")
	case d == nil: // tesseract takes what is not an image for a list of files to read
		return "", errors.New("the image is damaged")
	case int64(d.Width)*int64(d.Height) > maxOCRPixels:
		return "", fmt.Errorf("the image has more than %d megapixels", maxOCRPixels/1_000_000)
	case !found:
		return "", errors.New("tesseract is not on PATH")
	}
	ctx, cancel := context.WithTimeout(ctx, ocrTimeout)
	defer cancel()
	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, program, "stdin", "stdout")
	command.Stdin, command.Stderr, command.WaitDelay = bytes.NewReader(img.data), &stderr, time.Second
	// Its threads spin, which is slower than one thread on a busy machine.
	command.Env = env.With("OMP_THREAD_LIMIT=1").Vars
	text, err := command.Output()
	if ctx.Err() != nil {
		return "", fmt.Errorf("tesseract did not finish within %s", ocrTimeout)
	}
	if err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return "", fmt.Errorf("tesseract failed (%w: %.200s)", err, first)
	}
	return strings.TrimSpace(strings.ToValidUTF8(string(text), "\uFFFD")), nil
}

// findTesseract passes over relative folders of PATH, which would run a project's own file.
func findTesseract(env paths.Env) (string, bool) {
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if program, err := exec.LookPath(filepath.Join(dir, "tesseract")); err == nil && filepath.IsAbs(dir) {
			return program, true
		}
	}
	return "", false
}
