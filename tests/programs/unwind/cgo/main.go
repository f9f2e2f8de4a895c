// Go calls C, which calls Go, twice over. Then a thread that C started calls Go.
package main

// void enter_c(int depth);
// void enter_thread(void);
import "C"

//export backInGo
func backInGo(depth C.int) {
	if depth > 0 {
		C.enter_c(depth - 1)
	}
}

func main() {
	C.enter_c(2)
	C.enter_thread()
}
