package tabular_test

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"

	"github.com/blr/blr/tabular"
)

// A server chooses the article to feature by Thompson sampling, and learns from
// the minutes that each is read. Articles come and go, and the server restarts.
func ExampleOnline() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	type Visit struct {
		Article string
		Minutes float64
	}
	serve := func(bandit *tabular.Online[Visit]) *httptest.Server {
		mux := http.NewServeMux()
		src := rand.NewPCG(3, 4) // concurrent requests must not share one; they give Sample nil
		mux.HandleFunc("POST /choose", func(w http.ResponseWriter, r *http.Request) {
			check(r.ParseForm())
			var arms []Visit
			for _, article := range r.Form["article"] {
				arms = append(arms, Visit{Article: article})
			}
			draws, err := bandit.Sample(nil, arms, src)
			check(err)
			fmt.Fprint(w, arms[slices.Index(draws, slices.Max(draws))].Article)
		})
		mux.HandleFunc("POST /reward", func(_ http.ResponseWriter, r *http.Request) {
			minutes, err := strconv.ParseFloat(r.FormValue("minutes"), 64)
			check(err)
			check(bandit.Add(Visit{r.FormValue("article"), minutes}))
		})
		return httptest.NewServer(mux)
	}

	rng, articles := rand.New(rand.NewPCG(1, 2)), []string{"bees", "comets", "ferns", "tides"}
	means := map[string]float64{"bees": 4, "comets": 7, "ferns": 3, "tides": 5, "whales": 9}
	read := func(article string) float64 { return means[article] + rng.NormFloat64() }

	// Warm up on random choices.
	warmUp := make([]Visit, 40)
	for i := range warmUp {
		article := articles[rng.IntN(len(articles))]
		warmUp[i] = Visit{article, read(article)}
	}
	model, err := tabular.Fit(warmUp, "Minutes", tabular.Factor("Article"))
	check(err)
	bandit, err := model.Online()
	check(err)
	server := serve(bandit)

	post := func(path string, form url.Values) string {
		response, err := server.Client().PostForm(server.URL+path, form)
		check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		check(err)
		return string(body)
	}
	day := func() {
		shown := map[string]int{}
		for range 200 {
			article := post("/choose", url.Values{"article": articles})
			post("/reward", url.Values{"article": {article}, "minutes": {fmt.Sprint(read(article))}})
			shown[article]++
		}
		check(bandit.Decay(0.9))
		most := slices.MaxFunc(articles, func(a, b string) int { return shown[a] - shown[b] })
		outcome, err := bandit.Outcome(Visit{Article: most})
		check(err)
		fmt.Printf("Of %v, mostly %s: %.0f minutes\n", articles, most, outcome.Mean())
	}
	day()

	// Save, and restart.
	server.Close()
	saved, err := bandit.MarshalBinary()
	check(err)
	bandit = new(tabular.Online[Visit])
	check(bandit.UnmarshalBinary(saved))
	server = serve(bandit)
	defer server.Close()

	// One article goes, and a new one needs no call.
	check(bandit.Drop("Article", "bees"))
	articles = append(articles[1:], "whales")
	day()
	// Output:
	// Of [bees comets ferns tides], mostly comets: 7 minutes
	// Of [comets ferns tides whales], mostly whales: 9 minutes
}
