// Package lang reads and writes the text of a model. It knows nothing of probability or data.
//
// A user needs [Source], [Diagnostic], [Warning] and [Format]. The syntax tree serves the floors above.
//
// Text becomes a tree in four steps:
//
//   - source.go decodes a file as it was saved.
//   - scan.go cuts it into tokens; spelling.go knows the characters and literal.go the values.
//   - parse.go hands one statement at a time to the participle grammar in grammar.go, through match.go.
//   - statement.go, operand.go and precedence.go turn what matched into the tree of ast.go.
//
// Every fault is a [Diagnostic]. Advice on a misplaced token goes in mistakes.go, and on the
// symbols of other languages in foreign.go. print.go writes a tree as text. format.go lays out a
// whole file, after spell.go has spaced each statement and wrap.go has broken it into lines.
package lang
