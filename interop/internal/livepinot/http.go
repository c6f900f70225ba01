//go:build interop

package livepinot

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// client ignores any proxy that the environment names.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16, DisableCompression: true}}

// A Reply is a broker's answer.
type Reply struct {
	// ResultTable is nil if there is no answer.
	ResultTable   *ResultTable
	Exceptions    []Exception
	PartialResult bool
	ForwardedTo   string
	BrokerID      string
	RequestID     int64 `json:",string"`

	NumServersQueried, NumServersResponded int

	// Body is the whole reply as it was sent.
	Body []byte `json:"-"`
}

// A ResultTable holds rows as JSON has them, with a [json.Number] for each number.
type ResultTable struct {
	DataSchema struct{ ColumnNames, ColumnDataTypes []string }
	Rows       [][]any
}

// An Exception is an error in a reply.
type Exception struct {
	ErrorCode int
	Message   string
}

// Text writes the rows with a space between cells and a newline between rows.
func (r *Reply) Text() string {
	if r.ResultTable == nil {
		return ""
	}
	var text []byte
	for _, row := range r.ResultTable.Rows {
		text = fmt.Appendln(text, row...)
	}
	return strings.TrimSuffix(string(text), "\n")
}

// Ask sends a query to the broker at a base URL. A query that fails is a reply with exceptions.
func Ask(ctx context.Context, broker, sql string) (*Reply, error) {
	return askAt(ctx, broker+"/query/sql", sql)
}

// AskRaw is Ask without the cost of reading the reply's JSON.
func AskRaw(ctx context.Context, broker, sql string) ([]byte, error) {
	return postJSON(ctx, broker+"/query/sql", object{"sql": sql})
}

// AskController sends a query as Pinot's console does. The controller passes it to one of the table's brokers.
func (c *Cluster) AskController(ctx context.Context, sql string) (*Reply, error) {
	return askAt(ctx, c.Controller+"/sql", sql)
}

func askAt(ctx context.Context, url, sql string) (*Reply, error) {
	body, err := postJSON(ctx, url, object{"sql": sql})
	if err != nil {
		return nil, err
	}
	return ParseReply(body)
}

// ParseReply reads the JSON of a broker's answer.
func ParseReply(body []byte) (*Reply, error) {
	reply := &Reply{Body: body}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(reply); err != nil {
		return nil, fmt.Errorf("read the reply %.200q: %w", body, err)
	}
	return reply, nil
}

// Get decodes what the controller answers at a path.
func (c *Cluster) Get(ctx context.Context, path string, into any) error {
	body, err := c.call(ctx, http.MethodGet, path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

func (c *Cluster) call(ctx context.Context, method, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.Controller+path, nil)
	if err != nil {
		return nil, err
	}
	return roundTrip(request)
}

func (c *Cluster) post(ctx context.Context, path string, value object) error {
	_, err := postJSON(ctx, c.Controller+path, value)
	return err
}

func postJSON(ctx context.Context, url string, value object) ([]byte, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return send(ctx, url, "application/json", body)
}

func send(ctx context.Context, url, contentType string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	return roundTrip(request)
}

func roundTrip(request *http.Request) ([]byte, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %s", request.Method, request.URL, response.Status, body)
	}
	return body, err
}
