// Package links shortens URLs. It keeps them in memory, where a real service would use a database.
package links

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"html/template"
	"log"
	"net/http"
	"net/url"
	"sync"

	"github.com/go-chi/chi/v5"
)

type link struct {
	Code string `json:"code"`
	URL  string `json:"url"`
}

// Routes returns the service's handler.
func Routes(page *template.Template) http.Handler {
	var targets sync.Map
	router := chi.NewRouter()

	router.Get("/", func(w http.ResponseWriter, r *http.Request) {
		if err := page.Execute(w, r.Header.Get("X-Forwarded-Prefix")); err != nil {
			log.Print(err)
		}
	})

	router.Post("/", func(w http.ResponseWriter, r *http.Request) {
		var made link
		if err := json.NewDecoder(r.Body).Decode(&made); err != nil || !isWebAddress(made.URL) {
			http.Error(w, `Send {"url": "https://..."}.`, http.StatusBadRequest)
			return
		}
		sum := sha256.Sum256([]byte(made.URL))
		made.Code = hex.EncodeToString(sum[:4])
		targets.Store(made.Code, made.URL)
		log.Printf("shortened %q", made.URL)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusCreated)
		_ = json.NewEncoder(w).Encode(made)
	})

	router.Get("/{code}", func(w http.ResponseWriter, r *http.Request) {
		if target, found := targets.Load(chi.URLParam(r, "code")); found {
			http.Redirect(w, r, target.(string), http.StatusFound)
		} else {
			http.NotFound(w, r)
		}
	})
	return router
}

func isWebAddress(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}
