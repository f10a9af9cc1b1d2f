// Modelserver serves the scripted model on loopback, for tests and benchmarks
// that are not written in Go. It prints its base URL, and takes each script
// from the prompt: see scripted.Parse.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"kaiwu/bridge/scripted"
)

func main() {
	port := flag.Int("port", 0, "the port to listen on; 0 picks one")
	flag.Parse()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	server := http.Server{Handler: &scripted.Model{}, ReadHeaderTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}
