package servicebus

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"

	"example.com/queue-metrics-adapter/providers"
)

// reply is the little that we need of an ATOM entry, a feed or an error. The rest, which can hold
// keys, is never kept.
type reply struct {
	// root is the name of the outermost element.
	root     string
	entities []entity
	// missing is set where the service says that there is no such entity.
	missing bool
	// detail is an error's explanation.
	detail string
}

type entity struct {
	// name is in lower case.
	name string
	// kind is Queue, Topic, Subscription or the like, and empty for an entry with no content.
	kind                 string
	status, availability string
	counts               providers.Counts
}

var errMalformed = errors.New("malformed XML")

// maxDepth is far beyond any real reply.
const maxDepth = 32

// decode walks the tokens itself, since xml.Unmarshal takes several times as long over a page,
// and gives up on the whole page for one bad number.
func decode(body io.Reader) (reply, error) {
	source := &watchedReader{Reader: body}
	decoder := xml.NewDecoder(source)
	var r reply
	var path []string
	var text []byte
	for {
		token, err := decoder.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			if len(path) == maxDepth || len(path) == 0 && r.root != "" {
				return r, errMalformed
			}
			path, text = append(path, token.Name.Local), text[:0]
			r.open(path)
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			if len(path) == 0 || path[len(path)-1] != token.Name.Local {
				return r, errMalformed
			}
			r.close(path, bytes.TrimSpace(text))
			path, text = path[:len(path)-1], text[:0]
		}
		switch {
		case err == nil:
		case source.err != nil && !errors.Is(source.err, io.ErrUnexpectedEOF):
			return r, source.err
		case errors.Is(err, io.EOF) && r.root != "" && len(path) == 0:
			return r, nil
		default:
			return r, errMalformed
		}
	}
}

// watchedReader tells a failure to read from a failure to parse.
type watchedReader struct {
	io.Reader
	err error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// withinEntry returns the part of path below an entry, and whether there is one on it.
func withinEntry(path []string) ([]string, bool) {
	if path[0] == "feed" {
		path = path[1:]
	}
	if len(path) == 0 || path[0] != "entry" {
		return nil, false
	}
	return path[1:], true
}

func (r *reply) open(path []string) {
	r.root = path[0]
	switch inner, ok := withinEntry(path); {
	case ok && len(inner) == 0:
		r.entities = append(r.entities, entity{})
	case len(inner) == 2 && inner[0] == "content":
		r.entities[len(r.entities)-1].kind = strings.TrimSuffix(inner[1], "Description")
	}
}

func (r *reply) close(path []string, text []byte) {
	inner, ok := withinEntry(path)
	switch {
	case ok:
		r.entities[len(r.entities)-1].take(inner, text)
	case len(path) == 2 && path[0] == "feed" && path[1] == "title":
		r.missing = string(text) == "Publicly Listed Services"
	case len(path) == 2 && path[0] == "Error" && path[1] == "Detail":
		r.detail = string(text)
	}
}

func (e *entity) take(path []string, text []byte) {
	switch {
	case len(path) == 1 && path[0] == "title":
		e.name = strings.ToLower(string(text))
	case len(path) == 3 && path[2] == "Status":
		e.status = string(text)
	case len(path) == 3 && path[2] == "EntityAvailabilityStatus":
		e.availability = string(text)
	case len(path) == 4 && path[2] == "CountDetails":
		slot, known := slotOf(path[3])
		if n, err := strconv.ParseInt(string(text), 10, 64); known && err == nil {
			e.counts.Set(slot, n)
		}
	}
}

func slotOf(element string) (providers.Slot, bool) {
	switch element {
	case "ActiveMessageCount":
		return slotActive, true
	case "ScheduledMessageCount":
		return slotScheduled, true
	case "DeadLetterMessageCount":
		return slotDeadLetter, true
	case "TransferMessageCount":
		return slotTransfer, true
	case "TransferDeadLetterMessageCount":
		return slotTransferDeadLetter, true
	}
	return 0, false
}
