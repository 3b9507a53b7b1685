package main

import (
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// awkwardModel has Japanese names, long labels and labels that look like markup.
const awkwardModel = `data "sales.csv"
μ ~ Normal(0, sd=100); 傾き ~ Normal(0, sd=20); σ ~ HalfNormal(sd=30)
効果[j] ~ Normal(μ, sd=20)
売上 ~ Normal(効果[地域] + 傾き*気温, σ^2)
` + "`<blink>` ~ Normal(1e9, 1e-6)"

const awkwardData = `地域,気温,売上
北海道,10,120
とても長い名前のついた地域のための区分その一,22,260
<blink>x</blink>,15,170
50%_$,12,150
`

func reportOnEveryExample(t *testing.T) string {
	t.Helper()
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "売上.bayes"), []byte(awkwardModel), 0o600))
	must(t, os.WriteFile(filepath.Join(folder, "sales.csv"), []byte(awkwardData), 0o600))
	report, err := exec.CommandContext(t.Context(), "bayesrun", "run", folder, "../../examples", "--format", "html").
		Output()
	must(t, err)
	return string(report)
}

func TestHTMLOfEveryExample(t *testing.T) {
	t.Parallel()
	for _, model := range strings.Split(reportOnEveryExample(t), "<h1>")[1:] {
		name, _, _ := strings.Cut(model, "</h1>")
		for part, want := range map[string]bool{"<svg": true, "<math": true, "NaN": false, "<blink": false,
			"<script": false, "src=": false} {
			if strings.Contains(model, part) != want {
				t.Errorf("%s: having %q should be %v", name, part, want)
			}
		}
	}
}

// measurement is a page that lays a report out at several widths, and writes down what it finds.
const measurement = `<!DOCTYPE html><meta charset="utf-8"><body><pre id="found"></pre>
<iframe style="width:1280px;height:900px" srcdoc="%[1]s"></iframe>
<iframe style="width:360px;height:700px" srcdoc="%[1]s"></iframe>
<script>onload = () => { found.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
	const page = frame.contentDocument, texts = [...page.querySelectorAll("svg text")];
	const outside = text => {
		const inner = text.getBoundingClientRect(), outer = text.ownerSVGElement.getBoundingClientRect();
		return inner.left < outer.left - 8 || inner.right > outer.right + 8;
	};
	return {
		Width: frame.clientWidth,
		Overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
		Figures: page.querySelectorAll("figure svg").length,
		Injected: page.querySelectorAll("blink").length,
		SmallestText: Math.min(...texts.map(text => text.getBoundingClientRect().height)),
		Escaping: texts.filter(outside).map(text => text.textContent),
	};
})) }</script>`

func TestHTMLInABrowser(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH, so the HTML report is not checked in a browser")
	}
	t.Parallel()
	folder, report := t.TempDir(), reportOnEveryExample(t)
	path := filepath.Join(folder, "measure.html")
	must(t, os.WriteFile(path, fmt.Appendf(nil, measurement, html.EscapeString(report)), 0o600))
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + filepath.Join(folder, "profile"),
		"--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	dom, err := exec.CommandContext(t.Context(), chromium, append(args, address.String())...).Output()
	must(t, err)
	var layouts []struct {
		Width, Overflow, Figures, Injected int
		SmallestText                       float64
		Escaping                           []string
	}
	found := regexp.MustCompile(`<pre id="found">(.*?)</pre>`).FindSubmatch(dom)
	if found == nil || json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &layouts) != nil ||
		len(layouts) != 2 {
		t.Fatalf("the browser measured nothing: %.300s", dom)
	}
	for _, layout := range layouts {
		if layout.Overflow > 0 || layout.Figures != strings.Count(report, "<figure>") || layout.Injected > 0 ||
			layout.SmallestText < 10 || len(layout.Escaping) > 0 {
			t.Errorf("the report is laid out badly: %+v", layout)
		}
	}
}
