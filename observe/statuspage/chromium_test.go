//go:build browser

package statuspage_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/strand/strand/internal/testkit/testenv"
)

// A browser is one tab of a headless Chromium, driven by the DevTools protocol over
// a pair of pipes.
type browser struct {
	t        *testing.T
	commands *os.File
	replies  *os.File
	reader   *bufio.Reader
	calls    int
	session  string
	// Complaints are the page's uncaught exceptions and breaches of its policy.
	complaints []string
}

type params map[string]any

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	require.NoError(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It will not start as root otherwise.
	}
	theirCommands, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirReplies, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command(path, args...)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	// With a pipe for its output, Wait waits for its children too.
	cmd.Stderr, cmd.WaitDelay = io.Discard, testenv.Patience
	require.NoError(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	b := &browser{t: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	t.Cleanup(func() {
		commands.Close() // It quits at the end of its commands.
		defer replies.Close()
		defer time.AfterFunc(testenv.Patience, func() { _ = cmd.Process.Kill() }).Stop()
		require.NoError(t, cmd.Wait())
		require.Empty(t, b.complaints)
	})

	target := b.call("Target.createTarget", params{"url": "about:blank"}).TargetID
	b.session = b.call("Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.call("Emulation.setFocusEmulationEnabled", params{"enabled": true})
	b.resize(1280, 800)
	return b
}

// A result has the members of all the results that the tests read.
type result struct {
	TargetID  string `json:"targetId"`
	SessionID string `json:"sessionId"`
	Data      []byte `json:"data"`
	Result    struct {
		Value jsontext.Value `json:"value"`
	} `json:"result"`
}

func (b *browser) call(method string, p params) result {
	b.t.Helper()
	r, failure := b.try(method, p)
	require.Empty(b.t, failure, method)
	return r
}

func (b *browser) try(method string, p params) (r result, failure string) {
	b.t.Helper()
	b.calls++
	command := params{"id": b.calls, "method": method, "params": p}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(text, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.replies.SetReadDeadline(time.Now().Add(2*testenv.Patience)))
	for {
		text, err := b.reader.ReadBytes(0)
		require.NoError(b.t, err, method)
		var reply struct {
			ID     int            `json:"id"`
			Method string         `json:"method"`
			Result result         `json:"result"`
			Error  jsontext.Value `json:"error"`
		}
		require.NoError(b.t, json.Unmarshal(text[:len(text)-1], &reply))
		if reply.ID == b.calls {
			return reply.Result, string(reply.Error)
		}
		violation := reply.Method == "Log.entryAdded" && bytes.Contains(text, []byte(`"source":"security"`))
		if violation || reply.Method == "Runtime.exceptionThrown" {
			b.complaints = append(b.complaints, string(text))
		}
	}
}

// eval returns an expression's value as JSON, or "" if it fails, as it may while a
// page loads.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	r, _ := b.try("Runtime.evaluate", params{"expression": expression, "returnByValue": true})
	return string(r.Result.Value)
}

func (b *browser) until(condition string) {
	b.t.Helper()
	deadline := time.Now().Add(testenv.Patience)
	for b.eval(`document.readyState == "complete" && !!(`+condition+`)`) != "true" {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nThe page reads: %s", condition, b.eval("document.body.innerText"))
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (b *browser) sees(text string) {
	b.t.Helper()
	b.until("document.body.innerText.includes(" + strconv.Quote(text) + ")")
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.call("Page.navigate", params{"url": url})
	b.until("location.href == " + strconv.Quote(url))
}

func (b *browser) on(selector, action string) {
	b.t.Helper()
	element := "document.querySelector(" + strconv.Quote(selector) + ")"
	b.until(element)
	b.eval(element + "." + action)
}

func (b *browser) click(selector string) { b.on(selector, "click()") }

func (b *browser) write(selector, text string) {
	b.t.Helper()
	b.on(selector, "focus()")
	b.call("Input.insertText", params{"text": text})
}

func (b *browser) enter() {
	key := params{"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}
	b.call("Input.dispatchKeyEvent", key)
}

func (b *browser) resize(width, height int) {
	screen := params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}
	b.call("Emulation.setDeviceMetricsOverride", screen)
}

func (b *browser) scheme(name string) {
	b.call("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": name}}})
}

// photograph saves what is on the screen among the test's artifacts.
func (b *browser) photograph(name string) {
	b.t.Helper()
	image := b.call("Page.captureScreenshot", nil).Data
	require.NoError(b.t, os.WriteFile(filepath.Join(b.t.ArtifactDir(), name+".png"), image, 0o644))
}
