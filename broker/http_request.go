package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/strand/strand/broker/internal/sql"
)

const (
	// maxBody leaves room for the longest SQL with JSON's escapes in it.
	maxBody = 4 * sql.MaxLength
	// maxURL does the same for a URL's escapes, if the server takes so long a header.
	maxURL = maxBody
)

// requestBody is what a client posts, and what is posted to a Java broker.
type requestBody struct {
	SQL          *string `json:"sql"`
	QueryOptions string  `json:"queryOptions,omitempty"`
	// Trace is a boolean from some clients, and a string from others.
	Trace jsontext.Value `json:"trace,omitzero"`
}

// readRequest reads a query in any of the forms that Pinot takes.
func readRequest(r *http.Request, posted io.Reader) (Request, error) {
	parameters, err := parametersOf(r.URL)
	if err != nil {
		return Request{}, err
	}
	body := requestBody{Trace: jsontext.Value(parameters.Get("trace"))}
	if r.Method == http.MethodPost {
		if body, err = readPosted(posted); err != nil {
			return Request{}, err
		}
	} else if parameters.Has("sql") {
		body.SQL = new(parameters.Get("sql"))
	}
	for _, more := range parameters["queryOptions"] {
		body.QueryOptions += ";" + more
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
	if strings.EqualFold(parameters.Get(optionCursor), "true") {
		set(optionCursor)
	}
	return Request{SQL: *body.SQL, Database: r.Header.Get("Database"), Options: options}, nil
}

func readPosted(posted io.Reader) (requestBody, error) {
	var body requestBody
	data, err := io.ReadAll(posted)
	if err != nil {
		return body, err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if err := json.Unmarshal(data, &body); err != nil {
		return body, fmt.Errorf(`the request is not a JSON object such as {"sql": "SELECT 1"}: %w`, err)
	}
	return body, nil
}

// parametersOf takes a semicolon for text, as Pinot does. [url.URL.Query] would drop
// its parameter without a word, and the option that federates a query with it.
func parametersOf(u *url.URL) (url.Values, error) {
	if u.RawQuery == "" {
		return nil, nil
	}
	parameters, err := url.ParseQuery(strings.ReplaceAll(u.RawQuery, ";", "%3B"))
	if err != nil {
		return nil, fmt.Errorf("the URL's parameters: %w", err)
	}
	return parameters, nil
}
