// Package formula writes a model from an R formula.
//
// It reads the formula (parse.go), takes the scale of each column from the data (survey.go, collinear.go), and writes
// ordinary model text: the coefficients (coefficients.go), the group effects (groups.go) and the likelihood
// (family.go).
package formula

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bayesrun/bayesrun/cmd/bayesrun/internal/report"
	"github.com/bayesrun/bayesrun/compiler/expr"
	"github.com/bayesrun/bayesrun/internal/fault"
	"github.com/bayesrun/bayesrun/internal/tabular"
	"github.com/bayesrun/bayesrun/lang"
)

// Request says what model to write.
type Request struct {
	Formula string
	Family  string // one of Families, or empty for the one that the formula suggests
	Table   tabular.Table
	// Paths are for the model's data statements.
	Paths []string
	// Flags are those that the data must be read with.
	Flags string
}

// weak is the sd of a prior, in units of the effect that would account for all the spread of the response. Few real
// effects come near even 1, so such a prior rules out only the absurd.
const weak = 2.5

// writer is a model being written.
type writer struct {
	parsed
	*survey
	family family
	// centre and spread are those of the response, on the scale of the linear predictor.
	centre, spread float64

	taken     map[string]bool // names, in lower case since a column may differ in that
	lines     []string
	predictor []string // the terms of the linear predictor
}

// Model returns the text of a model.
func Model(ctx context.Context, request Request) (text string, err error) {
	err = fault.Catch(func() {
		w := newWriter(ctx, request)
		w.writeHeading(request)
		w.writeCoefficients()
		for _, group := range w.groups {
			w.writeGroup(group)
		}
		w.writeLikelihood()
		text = fault.Must(lang.Format(fault.Must(lang.NewSource("the new model", []byte(strings.Join(w.lines, "\n"))))))
	})
	return text, err
}

func newWriter(ctx context.Context, request Request) *writer {
	table := request.Table
	w := &writer{parsed: parse(request.Formula, table.Columns()), taken: map[string]bool{}}
	for _, name := range table.Columns() {
		w.taken[strings.ToLower(lang.NormalizeName(name))] = true
	}
	w.family = familyOf(request.Family, w.parsed)
	isText := func(text string) bool {
		return nameOf(text) != "" && table.LooksLikeText(findColumn(table, nameOf(text)))
	}
	terms := slices.Clone(w.terms)
	for _, group := range w.groups {
		terms = append(append(terms, group.effects.terms...), group.by)
	}
	var numbers, factors []string
	for _, t := range terms {
		for k, v := range t {
			if v.text == w.response {
				fault.Raise(fmt.Errorf("formula: %s is the response, so it cannot be a predictor too", v.text))
			}
			if t[k].asFactor = v.asFactor || isText(v.text); t[k].asFactor {
				factors = append(factors, v.text)
			} else {
				numbers = append(numbers, v.text)
			}
		}
	}
	if isText(w.response) {
		factors = append(factors, w.response)
	} else {
		numbers = append(numbers, w.response, w.lessOffsets())
	}
	if numbers = append(numbers, w.offset()); w.failures != "" {
		numbers = append(numbers, w.failures)
	}
	slices.Sort(numbers)
	slices.Sort(factors)
	if w.survey = newSurvey(ctx, table, slices.Compact(numbers), slices.Compact(factors)); w.rows < 2 {
		fault.Raise(fmt.Errorf("%s has %s with every value that the formula needs, "+
			"and scaling the priors takes at least 2",
			table.Name(), lang.Count(w.rows, "row")))
	}
	w.centre, w.spread = w.family.scale(w)
	return w
}

// offset is the sum of the offsets, or 0.
func (f parsed) offset() string { return cmp.Or(strings.Join(f.offsets, " + "), "0") }

func (f parsed) lessOffsets() string {
	if len(f.offsets) == 0 {
		return f.response
	}
	return operand(f.response) + " - (" + f.offset() + ")"
}

func (w *writer) writeHeading(request Request) {
	w.comment("%s", strings.Join(strings.Fields(request.Formula), " "))
	w.comment("")
	w.comment("%s The priors are weak, and scaled to %s of data. Narrow them where you know more.",
		w.family.description, lang.Count(w.rows, "row"))
	if w.leftOut > 0 {
		w.comment("A missing value leaves out %s.", lang.Count(w.leftOut, "more row"))
	}
	if request.Flags != "" {
		w.comment("Run it with %s", request.Flags)
	}
	for _, path := range request.Paths {
		w.line("data %s", quoted(path))
	}
}

func (w *writer) line(format string, args ...any) {
	w.lines = append(w.lines, fmt.Sprintf(format, args...))
}

// lineWidth is where comments and sums are wrapped.
const lineWidth = 96

// comment wraps its text. A line break in a name or label cannot end it.
func (w *writer) comment(format string, args ...any) {
	w.line("%s", wrapped("#", strings.Fields(report.Visible(fmt.Sprintf(format, args...))), " ", "\n# "))
}

// wrapped joins some parts after a start. Where a line is full, the joint is the break.
func wrapped(start string, parts []string, joint, lineBreak string) string {
	var text strings.Builder
	text.WriteString(start)
	width := len(start)
	for k, part := range parts {
		switch width += len(joint) + utf8.RuneCountInString(part); {
		case k == 0:
			text.WriteString(" ")
		case width > lineWidth:
			text.WriteString(lineBreak)
			width = len(lineBreak) + utf8.RuneCountInString(part)
		default:
			text.WriteString(joint)
		}
		text.WriteString(part)
	}
	return text.String()
}

// paragraph starts a part of the model with a comment.
func (w *writer) paragraph(format string, args ...any) {
	w.line("")
	w.comment(format, args...)
}

var notInNames = regexp.MustCompile(`[^\pL\pN\pM]+`)

// name joins some words into a name that no column and no other unknown has.
func (w *writer) name(words ...string) string {
	stem := strings.Trim(notInNames.ReplaceAllString(strings.Join(words, "_"), "_"), "_")
	name := stem
	for k := 2; w.taken[strings.ToLower(name)]; k++ {
		name = fmt.Sprint(stem, "_", k)
	}
	w.taken[strings.ToLower(name)] = true
	return lang.QuoteName(name)
}

func quoted(label string) string { return lang.FormatExpr(&lang.Text{Value: label}) }

// operand puts arithmetic in brackets, unless it can be a factor without them.
func operand(text string) string {
	switch e := fault.Must(lang.ParseExpr(text)).(type) {
	case *lang.Chain:
		if e.Ops[0] != "^" {
			return "(" + text + ")"
		}
	case *lang.Unary:
		return "(" + text + ")"
	}
	return text
}

// rounded writes a number to the second digit of a scale, since a prior needs no more.
func rounded(x, scale float64) string {
	unit := math.Pow(10, math.Floor(math.Log10(scale))-1)
	short, _ := strconv.ParseFloat(strconv.FormatFloat(math.Round(x/unit)*unit+0, 'g', 14, 64), 64)
	return expr.FormatNumber(short)
}

func width(sd float64) string { return rounded(sd, sd) }
