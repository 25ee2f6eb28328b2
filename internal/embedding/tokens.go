package embedding

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxTokens is where sentence-transformers cuts a text for this model, its two marks included.
	maxTokens      = 256
	maxWordLetters = 100
)

// vocabulary is BERT's uncased WordPiece tokenizer.
type vocabulary map[string]int32

func readVocabulary(text string) vocabulary {
	v := make(vocabulary, strings.Count(text, "\n"))
	id := int32(0)
	for line := range strings.Lines(text) {
		v[strings.TrimSuffix(line, "\n")] = id
		id++
	}
	return v
}

func (v vocabulary) tokens(text string) []int32 {
	ids := []int32{v["[CLS]"]}
	for word := range words(text) {
		if ids = v.appendPieces(ids, word); len(ids) >= maxTokens {
			break
		}
	}
	return append(ids[:min(len(ids), maxTokens-1)], v["[SEP]"])
}

// appendPieces takes the longest known piece again and again. A word that cannot be spelt so is unknown as a whole.
func (v vocabulary) appendPieces(ids []int32, word string) []int32 {
	before := len(ids)
	for mark, tooLong := "", utf8.RuneCountInString(word) > maxWordLetters; word != ""; mark = "##" {
		piece, id, known := mark+word, int32(0), false
		for !tooLong && len(piece) > len(mark) {
			if id, known = v[piece]; known {
				break
			}
			piece = piece[:len(piece)-1]
		}
		if !known {
			return append(ids[:before], v["[UNK]"])
		}
		ids, word = append(ids, id), word[len(piece)-len(mark):]
	}
	return ids
}

// words yields the text's words and signs in small letters and without accents, and the model's own marks as they are.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			plain, mark := cutAtMark(text)
			text = text[len(plain)+len(mark):]
			for word := range strings.FieldsSeq(spaced(plain) + " " + mark) {
				if !yield(word) {
					return
				}
			}
		}
	}
}

func cutAtMark(text string) (before, mark string) {
	for i := range len(text) {
		if text[i] != '[' {
			continue
		}
		for _, mark := range [...]string{"[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"} {
			if strings.HasPrefix(text[i:], mark) {
				return text[:i], mark
			}
		}
	}
	return text, ""
}

// spaced normalises text, and sets apart each sign and Chinese character.
func spaced(text string) string {
	var out strings.Builder
	for _, r := range norm.NFD.String(text) {
		switch {
		case 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == ' ':
			out.WriteByte(byte(r))
		case r == '\t' || r == '\n' || r == '\r':
			out.WriteByte(' ')
		case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn):
		case unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r) || isChinese(r):
			out.WriteString(" " + string(r) + " ")
		default:
			out.WriteRune(unicode.ToLower(r))
		}
	}
	return out.String()
}

// isChinese has the ranges of Hugging Face's tokenizers, which are not quite Unicode's Han.
func isChinese(r rune) bool {
	for _, span := range [...][2]rune{{0x3400, 0x4DBF}, {0x4E00, 0x9FFF}, {0xF900, 0xFAFF}, {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}} {
		if span[0] <= r && r <= span[1] {
			return true
		}
	}
	return false
}
