package views

import "drover/theme"

// styledRun builds a line from many small pieces, and joins the neighbours that share a
// style, which saves the terminal an escape sequence for each.
type styledRun struct {
	done  Line
	style theme.Style
	text  []byte
}

func (r *styledRun) add(style theme.Style, text string) {
	if style != r.style {
		r.done = r.line()
		r.style = style
		r.text = r.text[:0]
	}
	r.text = append(r.text, text...)
}

func (r *styledRun) line() Line { return r.done.Add(r.style, string(r.text)) }
