package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/runtime/internal/sql"
)

// SQLDialects returns the names of the engines that SQL writes for.
func SQLDialects() []string {
	var names []string
	for _, dialect := range sql.Dialects() {
		names = append(names, dialect.Name)
	}
	return names
}

// SQL returns a query whose result, saved as CSV with a header, is the summary of a table. The table is
// named by its parts, such as its schema and its own name. It has the columns of the model's data, whose
// rows are not read.
func (m *Model) SQL(ctx context.Context, dialect string, table ...string) (query string, err error) {
	at := slices.Index(SQLDialects(), dialect)
	switch {
	case at < 0:
		return "", fmt.Errorf("there is no dialect %q; there are %s", dialect, strings.Join(SQLDialects(), ", "))
	case len(table) == 0 || slices.Contains(table, ""):
		return "", errors.New("the table needs a name")
	case !m.schema.HasTables():
		return "", errors.New(m.compiled.Source.Name +
			": a query needs the table's columns\nGive a sample of it, such as its first rows as CSV, " +
			"with --data and without --summary.")
	}
	err = fault.Catch(func() { query = sql.Query(sql.Dialects()[at], m.layout(ctx), table, m.options.Read.Missing) })
	return query, err
}
