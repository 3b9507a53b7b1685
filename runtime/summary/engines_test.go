package summary_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bayesrun/bayesrun/runtime/summary"
)

// engine runs queries on a database. In its folder, it makes the table from rows.csv and then saves the
// result of each query-N.sql as query-N.csv, as a user of that engine would.
type engine struct {
	dialect string
	command func(t *testing.T, folder string, queries int) *exec.Cmd
}

// The table's name needs quoting in every dialect.
const schemaName, tableName = "shop", "Order_rows"

func engines() []engine {
	return []engine{
		{"duckdb", func(_ *testing.T, _ string, queries int) *exec.Cmd {
			script := "SET autoinstall_known_extensions = false;\n" + createTable("double") +
				fmt.Sprintf(`COPY %s.%q FROM 'rows.csv' (HEADER, QUOTE '"', ESCAPE '"', AUTO_DETECT false);`,
					schemaName, tableName) + "\n.mode csv\n"
			for k := range queries {
				script += fmt.Sprintf(".output query-%d.csv\n.read query-%[1]d.sql\n", k)
			}
			return withInput(exec.Command("duckdb", "-bail", "-init", os.DevNull), script)
		}},
		{"postgres", func(t *testing.T, _ string, queries int) *exec.Cmd {
			port := os.Getenv("BAYESRUN_POSTGRES_PORT")
			if port == "" {
				t.Fatal("there is no server of the tests' own; .ci/engines starts one")
			}
			script := "BEGIN;\n" + createTable("float8") +
				fmt.Sprintf("\\copy %s.%q FROM 'rows.csv' CSV HEADER\n", schemaName, tableName)
			for k := range queries {
				script += fmt.Sprintf("\\o query-%d.csv\n\\i query-%[1]d.sql\n", k)
			}
			return withInput(exec.Command("psql", "-X", "-q", "--csv", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p",
				port, "-U", "bayesrun", "postgres"), script)
		}},
		{"spark", func(t *testing.T, _ string, queries int) *exec.Cmd {
			var schema []string
			for _, c := range columns() {
				schema = append(schema, "`"+c.name+"` "+strings.Replace(c.sqlType, "text", "string", 1))
			}
			script, err := filepath.Abs("testdata/run_spark.py")
			if err != nil {
				t.Fatal(err)
			}
			return exec.Command("python", script, schemaName, tableName, strings.Join(schema, ", "),
				fmt.Sprint(queries))
		}},
	}
}

func createTable(double string) string {
	var definitions []string
	for _, c := range columns() {
		definitions = append(definitions,
			`"`+strings.ReplaceAll(c.name, `"`, `""`)+`" `+strings.Replace(c.sqlType, "double", double, 1))
	}
	return fmt.Sprintf("CREATE SCHEMA %s; CREATE TABLE %[1]s.%q (%s);\n", schemaName, tableName,
		strings.Join(definitions, ", "))
}

func withInput(command *exec.Cmd, input string) *exec.Cmd {
	command.Stdin = strings.NewReader(input)
	return command
}

// results returns what an engine saves for the query of each model.
func (e engine) results(t *testing.T, rowsPath string, models []string) []string {
	folder := filepath.Dir(rowsPath)
	for k, text := range models {
		query, err := onFiles(rowsPath).trySQL(t, text, e.dialect)
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, fmt.Sprintf("query-%d.sql", k)), []byte(query), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	command := e.command(t, folder, len(models))
	command.Dir = folder
	if said, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said[max(0, len(said)-4000):])
	}
	results := make([]string, len(models))
	for k := range results {
		saved, err := os.ReadFile(filepath.Join(folder, fmt.Sprintf("query-%d.csv", k)))
		if err != nil {
			t.Fatal(err)
		}
		results[k] = string(saved)
	}
	return results
}

func (g given) trySQL(t *testing.T, text, dialect string) (string, error) {
	model, err := g.compile(t, text)
	if err != nil {
		return "", err
	}
	return model.SQL(t.Context(), dialect, schemaName, tableName)
}

func TestQueriesAgreeWithTheLocalRun(t *testing.T) {
	const statedAccuracy = 1e-6
	agreeing := slices.DeleteFunc(scenarios(), func(s scenario) bool { return s.localOnly })
	agreeing = append(agreeing,
		scenario{name: "no usable row", model: "m ~ Normal(0, 1); y ~ Normal(m, 1) where hours < 0"})
	faults := []struct{ model, want string }{
		{"p ~ Beta(1, 1); hits ~ Binomial(20, p)", "hits must be at most 20"},
		{"r ~ Gamma(1, 1); hours ~ Poisson(r)", "hours must be a whole number"},
		{"r ~ Gamma(1, 1); z ~ Exponential(r)", "z must be at least 0"},
		{"log(z) ~ Normal(m, s2)", "log(z) must be a finite number"},
		{"y ~ Normal(m + b*n/hits, s2)", "must be a finite number"},
		{"v = [1, 2]; y ~ Normal(m, s2*v[k])", "from 1 to 2"},
		{`y ~ Normal(m + b*junk, s2) where junk != 1`, "junk must be a finite number"},
		{"p[j] ~ Beta(1, 1); ok ~ Bernoulli(p[huge])", "rounded"},
		{"m ~ Normal(0, 9); y ~ Normal(m, 1) where k <= 2; y ~ Normal(m, 4) where k >= 2", "count twice"},
		{`m[j] ~ Normal(0, 9); y ~ Normal(m[g], 1) where g != "North"`, `"North"`},
	}
	var models []string
	for _, s := range agreeing {
		models = append(models, s.model)
	}
	for _, f := range faults {
		models = append(models, f.model)
	}
	for _, e := range engines() {
		t.Run(e.dialect, func(t *testing.T) {
			if !slices.Contains(strings.Fields(os.Getenv("BAYESRUN_ENGINES")), e.dialect) {
				t.Skipf("the queries were not run on %s, which needs more than Go: run .ci/engines %[1]s", e.dialect)
			}
			table := newTable(20_000)
			rows := onFiles(writeFile(t, "rows.csv", tableText(t, table)))
			later := writeFile(t, "later.csv", tableText(t, table[:100]))
			results := e.results(t, rows.paths[0], models)
			for k, s := range agreeing {
				t.Run(s.name, func(t *testing.T) {
					stored := onSummaries(read(t, results[k]))
					if warnings := stored.summaries[0].Warnings; len(warnings) > 0 {
						t.Errorf("it warns of %q", warnings)
					}
					requireSame(t, stored.fit(t, s.model), rows.fit(t, s.model), statedAccuracy)
					stored.paths = []string{later}
					requireSame(t, stored.fit(t, s.model), onFiles(rows.paths[0], later).fit(t, s.model),
						statedAccuracy)
				})
			}
			for k, f := range faults {
				file, err := summary.Read("a.summary", strings.NewReader(results[len(agreeing)+k]))
				if err == nil {
					_, err = onSummaries(file).tryFit(t, f.model)
				}
				requireError(t, err, "a.summary", f.want)
			}
		})
	}
}

func TestWhatSQLCannotDoIsRefused(t *testing.T) {
	rows := onFiles(writeFile(t, "rows.csv", tableText(t, newTable(5))))
	for model, cause := range map[string]string{
		"Y = columns(y, z); Y[i, j] ~ Normal(mu, s2)":                    "several indexes",
		"y ~ Normal(a + b*mod(z, 0.1), s2)":                              "whole number",
		"r ~ Gamma(1, 1); hits ~ Poisson(r); z ~ Normal(0, 1, lower=-n)": "no function",
		"y ~ Normal(a + b*(z - mean(z)), s2)":                            "all the rows",
	} {
		_, err := rows.trySQL(t, model, "postgres")
		requireError(t, err, "model.bayes:1:", cause)
	}
	_, err := onFiles(writeFile(t, "laps.csv", "lap\n0:01:30\n")).trySQL(t, "lap ~ Normal(m, s2)", "duckdb")
	requireError(t, err, "model.bayes:1:", "durations")
	nested := "y ~ Normal(a + b*" + strings.Repeat("sin(1 + ", 70) + "z" + strings.Repeat(")", 70) + ", s2)"
	_, err = rows.trySQL(t, nested, "spark")
	requireError(t, err, "steps", "limit for spark")
	_, err = onFiles(writeFile(t, "lists.json", `{"y": [1, 2]}`)).trySQL(t, "y ~ Normal(m, s2)", "duckdb")
	requireError(t, err, "sample")
}
