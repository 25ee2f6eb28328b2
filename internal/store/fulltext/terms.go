package fulltext

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// maxTermBytes keeps a blob of base64 from filling the index. A SHA-256 in hex fits.
const maxTermBytes = 64

// termOf is the form in which a word is indexed, or "" for a stop word.
func termOf(word string) string {
	folded := fold(word)
	if len(folded) > maxTermBytes {
		return strings.ToValidUTF8(folded[:maxTermBytes], "")
	}
	if base, known := specialWords()[folded]; known {
		if base != "" {
			folded = base
		} else if len(word) == 1 || word != strings.ToUpper(word) { // IT and WHO are names
			return ""
		}
	}
	if len(folded) < 3 || strings.ContainsFunc(folded, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return folded
	}
	stem := snowballstem.NewEnv(folded)
	english.Stem(stem)
	return stem.Current()
}

// fold drops case and accents. What is left holds nothing that FTS5 would take for a separator.
func fold(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(word)
	}
	plain := strings.Map(func(r rune) rune {
		isAccent := 0x300 <= r && r <= 0x36f || unicode.IsMark(r) && 0x591 <= r && r <= 0x65f // Hebrew and Arabic vowels too
		if isAccent || r < utf8.RuneSelf && !isWordRune(r) && !strings.ContainsRune(termSigns, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
	return plainLetters().Replace(norm.NFC.String(plain))
}

// termSigns are the ASCII signs that a term may hold.
const termSigns = "+#_"

// plainLetters are those that Unicode does not take apart.
var plainLetters = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ð", "d", "ı", "i", "ς", "σ")
})

// specialWords maps a stop word to "", and an irregular form to its base.
var specialWords = sync.OnceValue(func() map[string]string {
	words := map[string]string{}
	for word := range strings.FieldsSeq(stopWords) {
		words[word] = ""
	}
	for entry := range strings.FieldsSeq(irregularForms) {
		base, forms, _ := strings.Cut(entry, ":")
		for form := range strings.SplitSeq(forms, ",") {
			words[form] = base
		}
	}
	return words
})

// stopWords are those that the Python server dropped.
const stopWords = `
a an the this that these those all any both each few more most other own same some such no nor not
i me he him his she her hers it its itself we our ours you your yours they them their theirs
am is are was were be been being do does did doing done have has had having can cannot could should will would
about above after against at before below between by down during for from in into of off on out over through to under until up with
and as because but if or so than then while again further here there just now once only too very
how what when where which who whom why`

// irregularForms are English inflections that a stemmer cannot know. Forms that are
// also common words in their own right (left, bit, saw, ground) are left out.
const irregularForms = `
become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught choose:chose,chosen
come:came deal:dealt draw:drew,drawn drive:drove,driven eat:ate,eaten fall:fell,fallen feel:felt fight:fought find:found
fly:flew,flown forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown
hang:hung hear:heard hide:hid,hidden hold:held keep:kept know:knew,known learn:learnt lose:lost make:made mean:meant meet:met
override:overrode,overridden pay:paid rebuild:rebuilt rewrite:rewrote,rewritten ride:rode,ridden run:ran say:said see:seen
seek:sought sell:sold send:sent show:shown sing:sang,sung sleep:slept speak:spoke,spoken spend:spent stand:stood
steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown understand:understood
wake:woke,woken wear:wore,worn win:won write:wrote,written
child:children foot:feet index:indices man:men mouse:mice person:people tooth:teeth woman:women`
