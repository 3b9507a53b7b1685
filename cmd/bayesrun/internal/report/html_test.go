package report

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

// illustrated is a result with every kind of figure, 12 in all.
func illustrated() Posterior {
	curve := display.Curve{XName: "気温", YName: "売上", DataRows: 5000}
	for i := range 40 {
		x := float64(i)
		curve.X, curve.DataX = append(curve.X, x), append(curve.DataX, x)
		curve.DataY = append(curve.DataY, 1000+20*x+90*math.Sin(7*x))
		curve.Mean = append(curve.Mean, summarize(dist.Normal{Mu: 1000 + 20*x, Var: 100 + (x-20)*(x-20)}))
		curve.Predictive = append(curve.Predictive, summarize(dist.Normal{Mu: 1000 + 20*x, Var: 5000}))
	}
	counties := make([]string, 85)
	for i := range counties {
		counties[i] = fmt.Sprint("county ", i)
	}
	result := resultOf(
		scalar("翅の長さ", dist.Normal{Mu: 1.805, Var: 0.00187}),
		scalar("timestamp", dist.Normal{Mu: 1e9, Var: 1e-6}),
		scalar("rate", dist.Gamma{Shape: 0.5, Rate: 2e30}),
		scalar("ratio", dist.StudentT{DF: 1, Scale: 1}),
		scalar("count", dist.Poisson{Rate: 3}),
		scalar("known", dist.Normal{Mu: 2}),
		probability("long", 0.54),
		labelled("効果", "北海道", "とても長い名前のついた地域のための区分"),
		labelled("a", awkwardLabels()...),
		labelled("alpha", counties...),
		steps("level", 1000),
	)
	result.Model, result.Warnings = "翅<b>.bayes",
		[]lang.Warning{{Message: "翅<b>.bayes:3:1: nothing uses the constant k"}}
	result.Prior = func(name string) *runtime.Quantity {
		return map[string]*runtime.Quantity{"翅の長さ": scalar(name, dist.Normal{Mu: 1.9, Var: 0.02})}[name]
	}
	result.Curves = []display.Curve{curve}
	result.Derivation = "<p><math><mi>θ</mi></math></p>"
	return result
}

func TestHTMLIsOneSelfContainedFile(t *testing.T) {
	page := write(t, HTML, illustrated(), illustrated())
	for part, want := range map[string]int{
		"<!DOCTYPE": 1, "</html>": 1, "<h1>": 2, "<svg": 24, `class="prior"/>`: 2, "<math>": 2, ">北海道</text>": 2,
		"showing 40 of 5,000 rows": 2, "<script": 0, "src=": 0, "href=": 0, "url(": 0, "NaN": 0, "<b>": 0,
	} {
		if got := strings.Count(page, part); got != want {
			t.Errorf("%q is there %d times, want %d", part, got, want)
		}
	}
}
