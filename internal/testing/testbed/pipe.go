package testbed

import (
	"bytes"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"sync"
	"time"
)

// pipe is one client's connection through a proxy, whose mutex guards it.
type pipe struct {
	client, server net.Conn
	closed         bool
	subscribed     bool
	doomed         bool // its next reply closes it
	spoilt         bool // it has lost bytes, so nothing more can pass
	late           *Late
	toRepeat       []byte
	partialInfo    []byte
}

func (pipe *pipe) close() {
	pipe.closed = true
	_ = pipe.client.Close()
	_ = pipe.server.Close()
}

func (p *Proxy) serve(client net.Conn) {
	p.mu.Lock()
	target, refused := p.target, p.faults.cut || p.rift == Reset
	p.mu.Unlock()
	if refused {
		_ = client.Close()
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	pipe := &pipe{client: client, server: server}
	p.set(func(f *faults) {
		p.pipes[pipe] = true
		pipe.spoilt = p.rift != "" // it could not have been opened
		if f.cut || p.rift == Reset {
			pipe.close()
		}
	})
	var directions sync.WaitGroup
	directions.Go(func() { p.forward(pipe, server, client, p.passReply) })
	p.forward(pipe, client, server, p.passRequest)
	directions.Wait()
	p.set(func(*faults) { delete(p.pipes, pipe) })
}

// passRequest gives what is to be sent on, and its delay.
func (p *Proxy) passRequest(pipe *pipe, data []byte) ([]byte, time.Duration) {
	f := &p.faults
	pipe.subscribed = pipe.subscribed || bytes.Contains(data, []byte("\nsubscribe\r"))
	p.requests++
	p.scripts += bytes.Count(data, []byte("\nevalsha\r")) + bytes.Count(data, []byte("\neval\r"))
	if f.drops > 0 && bytes.Contains(data, f.dropReply) {
		f.drops, pipe.doomed = f.drops-1, true
	}
	if f.late != nil && bytes.Contains(data, f.late.text) {
		pipe.late, f.late.pipe = f.late, pipe
		f.late = nil
	}
	if f.duplicate && data[0] == '*' && bytes.Contains(data, []byte("\nevalsha\r")) {
		pipe.toRepeat = data
	}
	return data, f.requestDelay
}

// passReply is passRequest for the other direction.
func (p *Proxy) passReply(pipe *pipe, data []byte) ([]byte, time.Duration) {
	f := p.faults
	// A request that was refused has not run, so its copy would not be a second run.
	if request := pipe.toRepeat; request != nil && data[0] != '-' {
		p.tasks.Go(func() { repeat(pipe.server.RemoteAddr().String(), request, f.lag) })
	}
	pipe.toRepeat = nil
	switch {
	case pipe.doomed:
		pipe.close()
		data = nil
	case pipe.subscribed && f.deaf && bytes.Contains(data, []byte("\nmessage\r")):
		data = nil
	case f.editInfo != nil:
		data, pipe.partialInfo = editInfo(append(pipe.partialInfo, data...), f.editInfo)
	}
	if p.rewrite != nil {
		data = p.rewrite(data)
	}
	return data, f.replyDelay
}

func repeat(target string, request []byte, lag time.Duration) {
	time.Sleep(lag)
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	_ = server.SetDeadline(time.Now().Add(time.Second))
	_, _ = server.Write(request)
	_, _ = server.Read(make([]byte, 1)) // it has run
}

// infoReply is a bulk or verbatim string that starts with a section's heading.
var infoReply = regexp.MustCompile(`([$=])(\d+)\r\n((?:txt:)?# [A-Z])`)

// editInfo edits the replies to INFO in data. rest is one that has not all come.
func editInfo(data []byte, edit func(string) string) (edited, rest []byte) {
	for {
		at := infoReply.FindSubmatchIndex(data)
		if at == nil {
			return append(edited, data...), nil
		}
		edited = append(edited, data[:at[0]]...)
		length, _ := strconv.Atoi(string(data[at[4]:at[5]]))
		start, heading := at[6], at[7]-len("# X")
		if start+length > len(data) {
			return edited, data[at[0]:]
		}
		text := string(data[start:heading]) + edit(string(data[heading:start+length]))
		edited = fmt.Appendf(edited, "%c%d\r\n%s", data[at[0]], len(text), text)
		data = data[start+length:]
	}
}

// forward copies one direction. Delayed data keeps its order, and is delivered
// even if its sender has gone.
func (p *Proxy) forward(pipe *pipe, from, to net.Conn, pass func(*pipe, []byte) ([]byte, time.Duration)) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	chunks := make(chan chunk, 1024)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer close(chunks)
	writer.Go(func() {
		for c := range chunks {
			time.Sleep(time.Until(c.due))
			p.awaitPassage(pipe, to)
			_, _ = to.Write(c.data)
		}
		p.awaitPassage(pipe, to) // the end of a connection is news too
		p.set(func(*faults) { pipe.close() })
	})
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		var data []byte
		var delay time.Duration
		p.mu.Lock()
		pipe.spoilt = pipe.spoilt || p.faults.swallow
		if !pipe.spoilt {
			data, delay = pass(pipe, bytes.Clone(buffer[:n]))
		}
		p.mu.Unlock()
		if len(data) > 0 {
			chunks <- chunk{data, time.Now().Add(delay)}
		}
	}
}

func (p *Proxy) awaitPassage(pipe *pipe, to net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	stalled, oneWay := &p.faults.stallReplies, Deaf
	if to == pipe.server {
		stalled, oneWay = &p.faults.stallRequests, Mute
	}
	for !pipe.closed && (*stalled || p.rift == Silent || p.rift == oneWay || pipe.late != nil && !pipe.late.delivered) {
		p.changed.Wait()
	}
}
