// Spends about a second in main.inner, under main.outer, in a goroutine.
package main

import "time"

var sink uint64

//go:noinline
func inner() {
	for i := uint64(0); i < 1000000; i++ {
		sink += i
	}
}

//go:noinline
func outer(done chan bool) {
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		inner()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go outer(done)
	<-done
}
