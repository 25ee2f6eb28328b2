package vision

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"golang.org/x/image/webp"

	"github.com/pantheon/pantheon/internal/mcp/tool"
	"github.com/pantheon/pantheon/internal/sys/paths"
	"github.com/pantheon/pantheon/internal/text/phrase"
	"github.com/pantheon/pantheon/internal/text/textfile"
)

const (
	maxImageBytes   = 25 << 20
	longestFileName = 4096
	formats         = "PNG, JPEG, GIF or WebP"
	accepted        = "give a file path, a file: or data: URI, or an http(s) URL"
)

// picture is an image's bytes, or the address of one that we never fetch.
type picture struct {
	metadata
	data   []byte
	remote string
}

// metadata is null where it is not known.
type metadata struct {
	MIME       string      `json:"mime"`
	Size       *int        `json:"size"`
	Width      *int        `json:"width"`
	Height     *int        `json:"height"`
	Dimensions *dimensions `json:"dimensions"`
}

type dimensions struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// urlStart is the picture's URL, up to where its data follows in base64.
func (p picture) urlStart() string { return cmp.Or(p.remote, "data:"+p.MIME+";base64,") }

// base64Reader encodes as it is read, so that no second copy of an image is made.
type base64Reader struct{ data, encoded []byte }

func (r *base64Reader) Read(into []byte) (int, error) {
	if len(r.encoded) == 0 {
		if len(r.data) == 0 {
			return 0, io.EOF
		}
		whole := min(len(r.data), len(into)/4*3)
		if whole > 0 {
			base64.StdEncoding.Encode(into, r.data[:whole])
			r.data = r.data[whole:]
			return base64.StdEncoding.EncodedLen(whole), nil
		}
		group := min(len(r.data), 3)
		r.encoded, r.data = base64.StdEncoding.AppendEncode(nil, r.data[:group]), r.data[group:]
	}
	n := copy(into, r.encoded)
	r.encoded = r.encoded[n:]
	return n, nil
}

// Portable gives an image in a form that another machine can read: a data: URI, or the URL that it was.
func Portable(files tool.Files, source string) (string, error) {
	img, err := loadImage(files, source, func(int64) error { return nil })
	var address strings.Builder
	address.Grow(len(img.urlStart()) + base64.StdEncoding.EncodedLen(len(img.data)))
	address.WriteString(img.urlStart())
	_, _ = io.Copy(&address, &base64Reader{data: img.data}) // neither side fails
	return address.String(), err
}

// headerReader is nil for a type that is not supported.
func headerReader(mime string) func(io.Reader) (image.Config, error) {
	switch mime {
	case "image/png":
		return png.DecodeConfig
	case "image/jpeg", "image/jpg":
		return jpeg.DecodeConfig
	case "image/gif":
		return gif.DecodeConfig
	case "image/webp":
		return webp.DecodeConfig
	}
	return nil
}

// loadImage calls reserve with the size of a file before it reads that.
func loadImage(files tool.Files, source string, reserve func(size int64) error) (picture, error) {
	source = strings.TrimSpace(source)
	scheme, rest, hasColon := strings.Cut(source, ":")
	switch scheme = strings.ToLower(scheme); {
	case source == "":
		return picture{}, errors.New("path is empty; " + accepted)
	case !hasColon:
	case scheme == "data":
		return fromDataURI(rest)
	case scheme == "http" || scheme == "https":
		return fromURL(source)
	case scheme == "file":
		name, ok := paths.FromFileURI(source)
		if !ok {
			return picture{}, errors.New("a file: URI must name a file on this machine, as in file:///home/me/shot.png")
		}
		return fromFile(files, name, reserve)
	case len(scheme) > 1 && strings.HasPrefix(rest, "//"):
		return picture{}, fmt.Errorf("%.20s: addresses are not supported; %s", scheme, accepted)
	}
	return fromFile(files, source, reserve)
}

func fromFile(files tool.Files, name string, reserve func(size int64) error) (picture, error) {
	if len(name) > longestFileName {
		return picture{}, fmt.Errorf("path has %d bytes, too many for a file's name; give base64 as in data:image/png;base64,iVBOR…", len(name))
	}
	resolved, err := files.Resolve(name)
	if err != nil {
		return picture{}, err
	}
	if info, err := os.Stat(resolved); err == nil && info.Size() <= maxImageBytes {
		if err := reserve(info.Size()); err != nil {
			return picture{}, err
		}
	}
	shown := files.Display(resolved)
	data, err := textfile.ReadBytes(resolved, maxImageBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return picture{}, fmt.Errorf("there is no file %.300s; %s", shown, accepted)
	}
	if err != nil {
		return picture{}, fmt.Errorf("%.500s", strings.ReplaceAll(err.Error(), resolved, shown))
	}
	return fromBytes(shown, data)
}

func fromDataURI(rest string) (picture, error) {
	header, encoded, _ := strings.Cut(rest, ",")
	header = strings.ToLower(header)
	if mime, _, _ := strings.Cut(header, ";"); headerReader(mime) == nil || !strings.HasSuffix(header, ";base64") {
		return picture{}, errors.New("a data: URI must hold a " + formats + " image, as in data:image/png;base64,iVBOR…")
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return picture{}, fmt.Errorf("the data: URI is not valid base64 (%w); give the file's path instead", err)
	}
	if len(data) > maxImageBytes {
		return picture{}, fmt.Errorf("the image is larger than the limit of %s; make it smaller", phrase.Size(maxImageBytes))
	}
	return fromBytes("the data: URI", data)
}

// fromBytes believes the bytes, whatever the name or the declared type says.
func fromBytes(name string, data []byte) (picture, error) {
	p := picture{data: data, metadata: metadata{MIME: http.DetectContentType(data), Size: new(len(data))}}
	readHeader := headerReader(p.MIME)
	if readHeader == nil {
		return picture{}, fmt.Errorf("%s is not a %s image; convert it to one of these", name, formats)
	}
	if config, err := readHeader(bytes.NewReader(data)); err == nil {
		p.Width, p.Height, p.Dimensions = &config.Width, &config.Height, &dimensions{config.Width, config.Height}
	}
	return p, nil
}

func fromURL(address string) (picture, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return picture{}, errors.New("the URL is not valid; " + accepted)
	}
	extension := strings.ToLower(path.Ext(parsed.Path))
	mime := "image/" + strings.TrimPrefix(extension, ".")
	if extension == "" || extension == ".jpg" {
		mime = "image/jpeg"
	}
	if headerReader(mime) == nil {
		return picture{}, fmt.Errorf("the URL ends in %.20s, which is not a %s image", extension, formats)
	}
	return picture{remote: address, metadata: metadata{MIME: mime}}, nil
}
