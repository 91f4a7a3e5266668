package redis

import (
	"bytes"
	"errors"
	"net"
	"strconv"
	"strings"
	"syscall"

	"example.com/queue-metrics-adapter/providers/web"
)

var (
	errTooLarge  = errors.New("the reply is too large")
	errBadLength = errors.New("the reply declares a length that is no number")
)

const (
	// elementBytes is about what go-redis sets aside for each element that a reply announces.
	elementBytes = 16
	// maxHeader has room for a type, any 64-bit length and the line's end.
	maxHeader = 24
)

// boundedConn fails once the replies to one round trip declare more than web.MaxReplyBytes.
// Counting what arrives wouldn't do: go-redis allocates a declared length before it reads any of
// it, and running out of memory can't be recovered from.
type boundedConn struct {
	net.Conn
	spent int
	// header is the start of the current line, and payload what remains of the current string.
	header  []byte
	payload int
	err     error
}

func bound(conn net.Conn) net.Conn {
	bounded := &boundedConn{Conn: conn}
	if socket, ok := conn.(syscall.Conn); ok {
		// go-redis peeks at the socket to find an idle connection that the server has closed.
		return struct {
			*boundedConn
			syscall.Conn
		}{bounded, socket}
	}
	return bounded
}

// Write begins a round trip.
func (c *boundedConn) Write(data []byte) (int, error) {
	c.spent = 0
	return c.Conn.Write(data)
}

func (c *boundedConn) Read(data []byte) (int, error) {
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.Conn.Read(data)
	if c.err = c.follow(data[:n]); c.err != nil {
		return 0, c.err
	}
	return n, err
}

// follow keeps its place in the protocol, so that a string's contents are never taken for a header.
func (c *boundedConn) follow(data []byte) error {
	for len(data) > 0 {
		if c.payload > 0 {
			n := min(c.payload, len(data))
			c.payload, data = c.payload-n, data[n:]
			continue
		}
		line, rest, ended := bytes.Cut(data, []byte("\n"))
		c.spent += len(data) - len(rest)
		c.header = append(c.header, line[:min(len(line), maxHeader-len(c.header))]...)
		if data = rest; ended {
			if err := c.endLine(); err != nil {
				return err
			}
		}
		if c.spent > web.MaxReplyBytes {
			return errTooLarge
		}
	}
	return nil
}

// endLine charges for what the line declares. go-redis parses RESP3's types even if it asked for RESP2.
func (c *boundedConn) endLine() error {
	header := c.header
	c.header = c.header[:0]
	if len(header) == 0 || !strings.ContainsRune("$=!*~>%|", rune(header[0])) {
		return nil
	}
	length, err := strconv.Atoi(strings.TrimSuffix(string(header[1:]), "\r"))
	switch {
	case err != nil, len(header) == maxHeader:
		return errBadLength
	case length > web.MaxReplyBytes:
		return errTooLarge
	case length < 0: // null
		return nil
	}
	switch header[0] {
	case '$', '=', '!':
		c.payload = length + len("\r\n")
		c.spent += c.payload
	case '%', '|':
		c.spent += 2 * length * elementBytes
	default:
		c.spent += length * elementBytes
	}
	return nil
}
