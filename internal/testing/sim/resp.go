package sim

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
)

// refusal is an error reply, and status a simple one.
type (
	refusal string
	status  string
)

func unknown(args []string) refusal { return refusal("ERR unknown command '" + args[0] + "'") }

// serve answers commands in RESP2, until the connection ends.
func (c *conn) serve() {
	c.world.mu.Lock()
	defer c.world.mu.Unlock()
	defer c.reset()
	var replies []byte
	for in := bufio.NewReader(serverEnd{c}); ; {
		args, err := readCommand(in)
		if err != nil || len(args) == 0 || c.process == "" || c.to.process() != c.process {
			return
		}
		args[0] = strings.ToLower(args[0])
		reply := c.to.answer(c, args)
		if _, refused := reply.(refusal); refused && c.mishap == Twice && args[0] == "evalsha" {
			c.from.OnRefused()
		}
		replies = appendReply(replies, reply)
		if in.Buffered() > 0 {
			continue
		}
		if c.mishap == NoReply {
			return
		}
		if c.to.process() == c.process {
			c.send(&c.down, replies, 0)
		}
		replies, c.mishap = replies[:0], NoMishap
	}
}

func readCommand(in *bufio.Reader) ([]string, error) {
	count, err := readLength(in)
	args := make([]string, max(count, 0))
	for i := 0; i < count && err == nil; i++ {
		var size int
		size, err = readLength(in)
		if err == nil {
			args[i], err = readText(in, size)
		}
	}
	return args, err
}

func readLength(in *bufio.Reader) (int, error) {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSuffix(string(line[1:]), "\r\n"))
}

func readText(in *bufio.Reader, size int) (string, error) {
	var text strings.Builder
	for text.Len() < size+2 {
		part, err := in.Peek(min(size+2-text.Len(), in.Size()))
		if err != nil {
			return "", err
		}
		text.Write(part)
		_, _ = in.Discard(len(part)) // they are in the buffer
	}
	return text.String()[:size], nil
}

func appendReply(b []byte, reply any) []byte {
	head := func(kind byte, n int64) []byte { return append(strconv.AppendInt(append(b, kind), n, 10), "\r\n"...) }
	switch reply := reply.(type) {
	case nil:
		return head('$', -1)
	case refusal:
		return fmt.Appendf(b, "-%s\r\n", reply)
	case status:
		return fmt.Appendf(b, "+%s\r\n", reply)
	case int:
		return head(':', int64(reply))
	case int64:
		return head(':', reply)
	case string:
		return append(append(head('$', int64(len(reply))), reply...), "\r\n"...)
	case []any:
		b = head('*', int64(len(reply)))
		for _, item := range reply {
			b = appendReply(b, item)
		}
		return b
	}
	panic(fmt.Sprintf("no reply can be a %T", reply))
}
