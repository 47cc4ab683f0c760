package link

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/dibs/dibs/internal/lock"
)

// errHungUp marks a connection that was closed before it had said what is behind it.
var errHungUp = errors.New("the server closed the connection")

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// greeted is a connection that fails with the server's words if it is turned away unasked.
// go-redis would take those for the answer to its HELLO, and report only the closed connection.
type greeted struct {
	net.Conn
	hasRead bool
	refusal error
}

func (c *greeted) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if !c.hasRead && n > 0 {
		c.hasRead, c.refusal = true, readRefusal(buffer[:n])
	}
	if c.refusal != nil {
		return 0, c.refusal // each time, since go-redis peeks first and ignores an error there
	}
	return n, err
}

func readRefusal(greeting []byte) error {
	switch {
	case bytes.HasPrefix(greeting, []byte("-ERR max number of clients")):
		return errors.New("max number of clients reached: close some of Redis's connections, or raise its maxclients")
	case bytes.HasPrefix(greeting, []byte("-DENIED")):
		return lock.Misconfigured("Redis is in protected mode, and lets no other host in: give it a password")
	}
	return nil
}

// explainHangUp names the command that a proxy does not pass on, if that was the cause.
func explainHangUp(dial func() (net.Conn, error), err error) error {
	for _, command := range [][]string{{"INFO"}, {"HELLO", "2"}} {
		if hangsUpOn(dial, command...) {
			return lock.Misconfigured("this address answers PING, but closes the connection at %s, as a proxy such as twemproxy does: "+
				"connect to Redis itself, or through a proxy that passes on every command", command[0])
		}
	}
	return err
}

// hangsUpOn reports whether a new connection has an answer to PING, and is closed at the command.
func hangsUpOn(dial func() (net.Conn, error), command ...string) bool {
	conn, err := dial()
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(witnessTime))
	replies := bufio.NewReader(conn)
	send := func(words ...string) (string, error) {
		request := fmt.Appendf(nil, "*%d\r\n", len(words))
		for _, word := range words {
			request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(word), word)
		}
		if _, err := conn.Write(request); err != nil {
			return "", err
		}
		return replies.ReadString('\n')
	}
	if pong, _ := send("PING"); !strings.HasPrefix(pong, "+PONG") && !strings.HasPrefix(pong, "-NOAUTH") {
		return false
	}
	_, err = send(command...)
	return isHangUp(err)
}
