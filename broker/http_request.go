package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/broker/internal/sql"
)

// maxBody leaves room for the longest SQL with JSON's escapes in it.
const maxBody = 4 * sql.MaxLength

// requestBody is what a client posts, and what is posted to a Java broker.
type requestBody struct {
	SQL          *string `json:"sql"`
	QueryOptions string  `json:"queryOptions,omitempty"`
	// Trace is a boolean from some clients, and a string from others.
	Trace jsontext.Value `json:"trace,omitzero"`
}

// readRequest reads a query in any of the forms that Pinot takes.
func readRequest(w http.ResponseWriter, r *http.Request) (Request, error) {
	read := readPosted
	if r.Method != http.MethodPost {
		read = readParameters
	}
	body, err := read(w, r)
	if err != nil {
		return Request{}, err
	}
	if body.SQL == nil {
		return Request{}, errors.New(`the request has no "sql"`)
	}
	options, err := sql.ParseOptions(body.QueryOptions)
	if err != nil {
		return Request{}, fmt.Errorf("queryOptions: %w", err)
	}

	set := func(name string) {
		if options == nil {
			options = map[string]string{}
		}
		options[name] = "true"
	}
	if strings.EqualFold(strings.Trim(string(body.Trace), `"`), "true") {
		set(optionTrace)
	}
	if _, chosen := options[optionMultiStage]; !chosen && r.URL.Path == "/query" {
		set(optionMultiStage)
	}
	if r.URL.RawQuery != "" && strings.EqualFold(r.URL.Query().Get(optionCursor), "true") {
		set(optionCursor)
	}
	return Request{SQL: *body.SQL, Database: r.Header.Get("Database"), Options: options}, nil
}

func readPosted(w http.ResponseWriter, r *http.Request) (requestBody, error) {
	var body requestBody
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return body, err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if err := json.Unmarshal(data, &body); err != nil {
		return body, fmt.Errorf(`the request is not a JSON object such as {"sql": "SELECT 1"}: %w`, err)
	}
	return body, nil
}

func readParameters(_ http.ResponseWriter, r *http.Request) (requestBody, error) {
	parameters := r.URL.Query()
	body := requestBody{QueryOptions: parameters.Get("queryOptions"), Trace: jsontext.Value(parameters.Get("trace"))}
	if parameters.Has("sql") {
		body.SQL = new(parameters.Get("sql"))
	}
	return body, nil
}
