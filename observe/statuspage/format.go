package statuspage

import (
	"html/template"
	"strconv"
	"time"
)

var formats = template.FuncMap{
	"link":   link,
	"number": number,
	"amount": grouped,
	"count":  count,
	"age":    func(d time.Duration) string { return d.Round(time.Second).String() },
}

func number(n int) string { return grouped(int64(n)) }

// grouped groups the digits of a count by thousands.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return number(n) + " " + noun + "s"
}
