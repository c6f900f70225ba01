// Package console prints lines, tables and JSON. Names come from ZooKeeper, where
// anyone may have written them, so all text is escaped on its way out.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
)

// A Tone is how text looks on a terminal. The words alone must say as much.
type Tone string

// The tones, as their SGR parameters.
const (
	Plain   Tone = ""
	Heading Tone = "1"
	Bad     Tone = "31"
	Good    Tone = "32"
	Warning Tone = "33"
)

// A Console is one output stream. It keeps the first failure for [Console.Err].
type Console struct {
	w        io.Writer
	terminal bool
	colour   bool
	fd       int
	err      error
}

// New returns a console that uses colour if w is a terminal and NO_COLOR is unset.
func New(w io.Writer) *Console {
	c := &Console{w: w}
	if f, ok := w.(*os.File); ok {
		c.fd = int(f.Fd())
		c.terminal = term.IsTerminal(c.fd) && os.Getenv("TERM") != "dumb"
		c.colour = c.terminal && os.Getenv("NO_COLOR") == ""
	}
	return c
}

// Err returns the first failure to print.
func (c *Console) Err() error { return c.err }

func (c *Console) write(text string) {
	if c.err == nil {
		_, c.err = io.WriteString(c.w, text)
	}
}

func (c *Console) paint(tone Tone, text string) string {
	if !c.colour || tone == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}

// Linef prints one line.
func (c *Console) Linef(format string, args ...any) { c.Tonef(Plain, format, args...) }

// Tonef prints one line in a tone.
func (c *Console) Tonef(tone Tone, format string, args ...any) {
	c.write(c.paint(tone, Escape(fmt.Sprintf(format, args...))) + "\n")
}

// Promptf prints a question, and stays on its line.
func (c *Console) Promptf(format string, args ...any) { c.write(Escape(fmt.Sprintf(format, args...))) }

// Blank prints an empty line.
func (c *Console) Blank() { c.write("\n") }

// JSON prints a value on one line, with sorted keys and [] for a nil slice.
func (c *Console) JSON(value any, opts ...json.Options) {
	if c.err != nil {
		return
	}
	always := json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	text, err := json.Marshal(value, always, json.JoinOptions(opts...))
	if err != nil {
		c.err = err
		return
	}
	_, c.err = EscapeJSON(c.w).Write(append(text, '\n'))
}

// Progress replaces the last line of progress; "" clears it. Only a terminal shows it.
func (c *Console) Progress(text string) {
	if !c.terminal {
		return
	}
	line := []rune(Escape(text))
	// A line that wrapped could not be taken back.
	if width, _, err := term.GetSize(c.fd); err == nil && width > 0 {
		line = line[:min(len(line), width-1)]
	}
	c.write("\r\x1b[K" + string(line))
}

// Bar draws a share, such as "[#####-----]".
func Bar(done, total int) string {
	const width = 20
	filled := done * width / max(total, 1)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", width-filled) + "]"
}
