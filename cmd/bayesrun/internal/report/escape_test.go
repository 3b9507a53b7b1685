package report

import (
	"encoding/json"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

func awkwardLabels() []string {
	return []string{
		"<b>x</b>", "a|b", "50%_$", "=1+1", "\x1b[31mred", `"quoted", \ too`, "two\nlines", "東京都",
		"*a* _b_ ~~c~~ `d`", "](https://example.com)", "&amp;", "a;=b", "\u202Eright to left",
	}
}

func TestQuotedTextReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		quoted := appendQuoted(nil, text)
		var fromJSON, fromYAML string
		if err := json.Unmarshal(quoted, &fromJSON); err != nil || fromJSON != text {
			t.Fatalf("JSON reads %s as %q: %v", quoted, fromJSON, err)
		}
		if err := yaml.Unmarshal(quoted, &fromYAML); err != nil || fromYAML != text {
			t.Fatalf("YAML reads %s as %q: %v", quoted, fromYAML, err)
		}
	})
}

func TestCSVTextIsNeverAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"theta[3]": "theta[3]", "closed-form": "closed-form", "a[=1+1]": "a[=1+1]",
		"=1+1": "'=1+1", "+1": "'+1", "-x": "'-x", "@sum": "'@sum", " =1": "' =1", "\t=1": "\"'\t=1\"",
		"a[x;=1]": `"a[x;=1]"`, `a["b",c]`: `"a[""b"",c]"`, "a\nb": "\"a\nb\"", "\x1b[2J": `\x1b[2J`,
	} {
		if got := string(appendCSVText(nil, text)); got != want {
			t.Errorf("%q is written %q, want %q", text, got, want)
		}
	}
}

// A renderer of GitHub's Markdown must show a cell as the very text that went in.
func TestMarkdownCellsStayText(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	cell := regexp.MustCompile(`<td>([^<]*)</td>\n<td>end</td>`)
	pieces := append(awkwardLabels(),
		strings.Split(`a| |\|_|*|~|[|]|(|)|!|<|>|:|www.example.com|me@example.com|#`, "|")...)
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(pieces, "|")), 1, 8).Draw(t, "pieces"), "")
		var source, rendered strings.Builder
		page := markdownPage{printer{out: &source}}
		page.beginGrid([]column{{"a", code}, {"b", prose}}, true)
		page.row(text, "end")
		if err := renderer.Convert([]byte(source.String()), &rendered); err != nil {
			t.Fatal(err)
		}
		match := cell.FindStringSubmatch(rendered.String())
		if match == nil || html.UnescapeString(match[1]) != strings.TrimSpace(Visible(text)) {
			t.Fatalf("%q is written\n%s\nand shows as\n%s", text, source.String(), rendered.String())
		}
	})
}

func TestNoFormatPassesControlCharactersOrMarkup(t *testing.T) {
	for kind, documents := range everyDocument() {
		for _, format := range Formats() {
			text := write(t, format, documents...)
			if strings.ContainsAny(text, "\x1b\u202E") {
				t.Errorf("%s as %s holds a control character", kind, format)
			}
			if (format == HTML || format == Markdown) && strings.Contains(text, "<b>") {
				t.Errorf("%s as %s holds a label's markup", kind, format)
			}
		}
	}
}
