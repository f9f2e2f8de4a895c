// A function to trace during which the goroutine's stack grows, and so moves.
package main

import (
	"fmt"
	"time"
)

//go:noinline
func descend(levels int) int {
	var frame [256]int
	if levels == 0 {
		time.Sleep(5 * time.Millisecond)
		return 1
	}
	frame[levels%256] = descend(levels - 1)
	return frame[levels%256]
}

//go:noinline
func job() int {
	return descend(100)
}

func main() {
	done, total := make(chan int), 0
	for i := 0; i < 8; i++ {
		go func() { done <- job() }()
	}
	for i := 0; i < 8; i++ {
		total += <-done
	}
	fmt.Println(total)
}
