package report

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"

	"github.com/bayesrun/bayesrun/conjugacy"
	"github.com/bayesrun/bayesrun/lang"
	"github.com/bayesrun/bayesrun/lang/dist"
	"github.com/bayesrun/bayesrun/runtime"
	"github.com/bayesrun/bayesrun/runtime/display"
)

func readCSV(t *testing.T, text string) [][]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return records
}

func TestJSONShape(t *testing.T) {
	fixed := func(s runtime.Summary) func(int, []runtime.Summary) {
		return func(_ int, out []runtime.Summary) { out[0] = s }
	}
	theta := scalar("theta", dist.Normal{Mu: 1.805, Var: 0.00187})
	theta.Summarize = fixed(runtime.Summary{Mean: 1.805, SD: 0.0433, Median: 1.805, Lower: 1.72, Upper: 1.889})
	ratio := scalar("ratio", nil)
	ratio.Method = runtime.Quadrature
	ratio.Summarize = fixed(runtime.Summary{Mean: math.NaN(), SD: math.Inf(1), Median: 1e-45, Lower: -2, Upper: 3e20,
		Error: math.NaN()})
	result := resultOf(theta, ratio)
	result.LOO = true

	want := `{"model":"midge.bayes","method":"closed-form","level":0.95,"observations":9,"rows_left_out":0,` +
		`"log_evidence":3.003,"elpd_loo":null,"warnings":[],"variables":[` +
		`{"name":"theta","method":"closed-form","distribution":{"family":"Normal","mean":1.805,"var":0.00187},` +
		`"mean":1.805,"sd":0.0433,"median":1.805,"lower":1.72,"upper":1.889,"variable":"theta","labels":[]},` +
		`{"name":"ratio","method":"quadrature","distribution":null,` +
		`"mean":null,"sd":null,"median":1e-45,"lower":-2,"upper":3e+20,"error":null,"variable":"ratio","labels":[]}]}` +
		"\n"
	if got := write(t, JSON, result); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	wantAll(t, write(t, YAML, result), "median: 1.0e-45\n", "upper: 3.0e+20\n")
}

// everyDocument has two of each kind, as in a sweep, and some with empty lists.
func everyDocument() map[string][]Document {
	kinds := map[string][]Document{}
	for i, sweep := range []Sweep{{"tau0", "1"}, {"tau0", "[1, 2]"}} {
		result := resultOf(labelled("a", awkwardLabels()...), steps("s", 200*i),
			scalar("k", dist.Binomial{N: 5, P: 0.5}))
		result.Sweep, result.LOO, result.Warnings = sweep, true, nil
		for _, text := range awkwardLabels()[:3*i] {
			result.Warnings = append(result.Warnings, lang.Warning{Message: text})
		}
		predictions := predictionsOf(150*i, "y", "=z")
		predictions.Sweep = sweep
		for kind, document := range map[string]Document{
			"run":     result,
			"check":   Plan{&result.Outline, sweep},
			"test":    Test{result, make([]display.Expectation, 2*i)},
			"predict": predictions,
			"compare": Comparison{Sweeps: []Sweep{sweep},
				Models: []runtime.Comparison{{Model: "a,b", Probability: math.NaN()}, {Model: "c"}}},
			"rules": Rules{{Name: "Beta", Doc: "Counts.", Examples: make([]conjugacy.Example, 2*i)}},
		} {
			kinds[kind] = append(kinds[kind], document)
		}
	}
	return kinds
}

func TestFormatsForProgramsAreValidAndAgree(t *testing.T) {
	for kind, documents := range everyDocument() {
		t.Run(kind, func(t *testing.T) {
			lines := strings.Split(strings.TrimSuffix(write(t, JSON, documents...), "\n"), "\n")
			if len(lines) != len(documents) {
				t.Fatalf("%d lines of JSON for %d documents", len(lines), len(documents))
			}
			decoder := yaml.NewDecoder(strings.NewReader(write(t, YAML, documents...)))
			for _, line := range lines {
				var fromJSON, fromYAML map[string]any
				if err := errors.Join(json.Unmarshal([]byte(line), &fromJSON), decoder.Decode(&fromYAML)); err != nil {
					t.Fatal(err)
				}
				// Marshalling hides that YAML has integers.
				a, _ := json.Marshal(fromJSON)
				b, _ := json.Marshal(fromYAML)
				if string(a) != string(b) {
					t.Errorf("JSON holds %s\nYAML holds %s", a, b)
				}
			}
			// The reader refuses a record that is not as wide as the header.
			records := readCSV(t, write(t, CSV, documents...))
			for _, record := range records[1:] {
				if reflect.DeepEqual(record, records[0]) {
					t.Error("the header is repeated")
				}
			}
		})
	}
}

func TestNumbersKeepEveryBit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).Draw(t, "x")
		for _, format := range []Format{JSON, YAML} {
			e := encoder{format: format, empty: true}
			e.number("x", x)
			_, text, _ := strings.Cut(string(e.buffer), ":")
			if got, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err != nil || got != x {
				t.Fatalf("%s wrote %v as %s", format, x, text)
			}
		}
	})
}

func TestManyElementsKeepTheirOrder(t *testing.T) {
	const n = 3*blockElements + 17
	records := readCSV(t, write(t, CSV, resultOf(steps("a", n), steps("b", n))))[1:]
	if len(records) != 2*n {
		t.Fatalf("%d records, want %d", len(records), 2*n)
	}
	for i, record := range records {
		want := []string{fmt.Sprintf("%c[%d]", 'a'+i/n, i%n+1), "closed-form",
			fmt.Sprintf("Normal(mean=%d, var=4)", i%n), fmt.Sprint(i % n)}
		if !reflect.DeepEqual(record[1:5], want) {
			t.Fatalf("record %d is %q, want %q", i, record[1:5], want)
		}
	}
}

func TestPredictionsComeRowByRow(t *testing.T) {
	records := readCSV(t, write(t, CSV, predictionsOf(200, "y", "z")))
	if header := strings.Join(records[0], ","); header != "row,name,mean,sd,median,lower,upper" || len(records) != 401 {
		t.Fatalf("%d records under %s", len(records)-1, header)
	}
	for i, record := range records[1:] {
		row := fmt.Sprint(i/2 + 1)
		if want := []string{row, "yz"[i%2 : i%2+1], row, "1"}; !reflect.DeepEqual(record[:4], want) {
			t.Fatalf("record %d is %q, want %q", i, record[:4], want)
		}
	}
}

func TestAnEarlyFailureLeavesNoOutput(t *testing.T) {
	badRow := errors.New("bad row")
	predictions := predictionsOf(100, "y")
	succeed := predictions.Predict
	predictions.Predict = func(newSink func() runtime.PredictionSink) ([]lang.Warning, error) {
		_, _ = succeed(newSink)
		return nil, badRow
	}
	for _, format := range Formats() {
		var out strings.Builder
		if err := NewWriter(&out, format, false).Write(predictions); !errors.Is(err, badRow) || out.Len() > 0 {
			t.Errorf("%s gave %v after %q", format, err, out.String())
		}
	}
}

func TestAFailedWriteStopsTheWork(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	for _, format := range []Format{JSON, Markdown} {
		// These would take minutes to write.
		if err := NewWriter(closed, format, false).
			Write(resultOf(steps("s", 50_000_000))); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s gave %v", format, err)
		}
	}
}

func TestDraws(t *testing.T) {
	var out strings.Builder
	quantities := []*runtime.Quantity{scalar("mu", nil), labelled("Sigma", "1,1", "1,2")}
	err := WriteDraws(&out, quantities, func(emit func([]float64) error) error {
		return errors.Join(emit([]float64{-1.5, 2, 1e-30}), emit([]float64{0, 0.25, math.NaN()}))
	})
	if want := "mu,\"Sigma[1,1]\",\"Sigma[1,2]\"\n-1.5,2,1e-30\n0,0.25,\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v; want %q", out.String(), err, want)
	}
}

func BenchmarkElements(b *testing.B) {
	result := resultOf(steps("s", 100_000))
	for _, format := range Formats() {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				if err := NewWriter(io.Discard, format, false).Write(result); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkPredictionsAsCSV(b *testing.B) {
	statement := runtime.Predictions{Name: "y", Method: runtime.ClosedForm, FirstRow: 100_000}
	for row := range 512 {
		statement.Summaries = append(statement.Summaries,
			summarize(dist.Normal{Mu: 10 * math.Sin(float64(row)), Var: 2 + math.Cos(float64(row))}))
	}
	sink := encodingSink{encoder: encoder{format: CSV}, stream: newStream(io.Discard, CSV)}
	for b.Loop() {
		sink.Add([]runtime.Predictions{statement})
		if err := sink.Flush(); err != nil {
			b.Fatal(err)
		}
	}
}
