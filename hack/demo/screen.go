package main

import (
	"fmt"
	"math"
	"os"
	"strings"

	"golang.org/x/term"
)

// ANSI styles.
const (
	bold   = "1"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

const (
	barWidth        = 36
	messagesPerCell = 2
)

// screen only ever appends lines, so that the chart also reads well in a log.
type screen struct{ color bool }

func newScreen() *screen {
	return &screen{color: term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""}
}

func (s *screen) paint(style, text string) string {
	if !s.color {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s *screen) say(format string, args ...any) { fmt.Printf(format+"\n", args...) }

func (s *screen) step(format string, args ...any) { s.say(s.paint(cyan, "▸ ")+format, args...) }

func (s *screen) header() {
	s.say("\n%s", s.paint(bold, fmt.Sprintf("time  %-5s  %-*s  replicas", "in", barWidth+4, "queue depth, as the adapter reports it")))
}

func (s *screen) row(second int, arriving bool, depth float64, replicas int) {
	arrivals := ""
	if arriving {
		arrivals = fmt.Sprintf("+%d/s", arrivalsPerSecond)
	}
	bar := strings.Repeat("█", min(barWidth, int(math.Ceil(depth/messagesPerCell))))
	s.say("%3ds  %-5s  %3.0f %s  %2d %s", second, arrivals, depth,
		s.paint(yellow, fmt.Sprintf("%-*s", barWidth, bar)), replicas, s.paint(green, strings.Repeat("●", replicas)))
}
