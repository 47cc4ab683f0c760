package routing

import (
	"iter"
	"sync"
)

// interleave passes on what the sequences yield, as it comes and with the number of
// its sequence, until one of them ends or yield says so. stop must end them all.
func interleave[T any](stop func(), yield func(from int, value T, err error) bool, sequences ...iter.Seq2[T, error]) {
	type item struct {
		from  int
		value T
		err   error
	}
	items, ended := make(chan item), make(chan struct{})
	end := sync.OnceFunc(func() { close(ended); stop() })
	var readers sync.WaitGroup
	defer readers.Wait()
	defer end()
	for from, sequence := range sequences {
		readers.Go(func() {
			defer end()
			for value, err := range sequence {
				select {
				case items <- item{from, value, err}:
				case <-ended:
					return
				}
			}
		})
	}
	for {
		select {
		case it := <-items:
			if !yield(it.from, it.value, it.err) {
				return
			}
		case <-ended:
			return
		}
	}
}
