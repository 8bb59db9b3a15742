// A link shortener. Deploy it with: fission deploy examples/go --name links --prefix /links
package main

import (
	"context"
	"errors"
	"html/template"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"example.com/links/internal/links"
)

func main() {
	page := template.Must(template.ParseFiles("templates/index.html"))
	port := os.Getenv("PORT")
	if port == "" {
		port = "8080"
	}
	server := &http.Server{Addr: os.Getenv("HOST") + ":" + port, Handler: links.Routes(page)}

	stopping, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	go func() {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			log.Fatal(err)
		}
	}()
	<-stopping.Done()
	log.Print("stopping")
	if err := server.Shutdown(context.Background()); err != nil {
		log.Fatal(err)
	}
}
