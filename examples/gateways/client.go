// Command client asks `sluicegate serve` whether a user may log in: go run client.go USER
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

const server = "http://127.0.0.1:8080"

var client = &http.Client{Timeout: 5 * time.Second}

// Decision has some of the fields of the server's answer.
type Decision struct {
	Allowed    bool    `json:"allowed"`
	Remaining  int64   `json:"remaining"`
	RetryAfter float64 `json:"retry_after"` // In seconds.
}

// Consume counts one call. A refusal is a decision, not an error.
func Consume(limiter, key string) (Decision, error) {
	var decision Decision
	body, err := json.Marshal(map[string]string{"limiter": limiter, "key": key})
	if err != nil {
		return decision, err
	}
	response, err := client.Post(server+"/v1/consume", "application/json", bytes.NewReader(body))
	if err != nil {
		return decision, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return decision, err
	}
	if response.StatusCode != http.StatusOK {
		return decision, fmt.Errorf("sluicegate: %s", answer)
	}
	err = json.Unmarshal(answer, &decision)
	return decision, err
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: client USER")
	}
	decision, err := Consume("login", os.Args[1])
	switch {
	case err != nil:
		log.Fatal(err)
	case decision.Allowed:
		fmt.Printf("allowed, %d left\n", decision.Remaining)
	default:
		fmt.Printf("refused, try again in %.0f s\n", decision.RetryAfter)
	}
}
